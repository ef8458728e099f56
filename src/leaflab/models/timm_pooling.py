"""timm's squeeze-and-excitation and global pooling, on the average that trains faster on a CPU."""

from timm.layers import SEModule
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

from leaflab.models.blocks.pooling import GlobalAverage, average


class _SEModule(SEModule):
    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(self.fc2(self.act(self.bn(self.fc1(average(x))))))


class _SqueezeExcite(SqueezeExcite):
    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(self.conv_expand(self.act1(self.conv_reduce(average(x)))))


QUICKER: dict[type, type] = {SEModule: _SEModule, SqueezeExcite: _SqueezeExcite}


def speed_up_pooling(net: nn.Module) -> None:
    """Changes the layers in place; outputs, parameters and their names stay as they are."""
    for name, layer in list(net.named_modules()):
        if type(layer) in QUICKER and not getattr(layer, "add_maxpool", False):
            layer.__class__ = QUICKER[type(layer)]
        if type(layer) is nn.AdaptiveAvgPool2d and layer.output_size == 1:
            net.set_submodule(name, GlobalAverage())
