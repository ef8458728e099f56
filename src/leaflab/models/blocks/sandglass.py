"""The sandglass block (Zhou et al. 2020): wide at both ends, where the shortcut joins it."""

from torch import Tensor, nn

from leaflab.models.blocks.basic import Activation, conv_bn, depthwise_bn


class Sandglass(nn.Module):
    def __init__(
        self,
        inputs: int,
        waist: int,
        outputs: int,
        activation: Activation,
        *,
        kernel: int = 3,
        stride: int = 1,
        attention: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.has_shortcut = stride == 1 and inputs == outputs
        self.layers = nn.Sequential(
            # Before a stride it would run on four times the pixels, so it is left out there.
            depthwise_bn(inputs, 3, activation) if stride == 1 else nn.Identity(),
            conv_bn(inputs, waist),
            conv_bn(waist, outputs, 1, activation),
            depthwise_bn(outputs, kernel, stride=stride),
            attention or nn.Identity(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.has_shortcut else self.layers(x)
