"""DO-Conv (Cao et al. 2020): a kernel trained as the product of two factors, then folded."""

import copy

import torch
from torch import Tensor, nn


class DOConv(nn.Module):
    """Starts out equal to `conv`."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        positions = conv.kernel_size[0] * conv.kernel_size[1]
        # Only D's departure from the identity is stored, so weight decay pulls it to a plain conv.
        self.depthwise = nn.Parameter(torch.zeros(conv.in_channels, positions, positions))

    def kernel(self) -> Tensor:
        weight, groups = self.conv.weight, self.conv.groups
        factor = self.depthwise.unflatten(0, (groups, -1))
        grouped = weight.flatten(2).unflatten(0, (groups, -1))
        return weight + torch.einsum("gipq,goiq->goip", factor, grouped).reshape(weight.shape)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv._conv_forward(x, self.kernel(), self.conv.bias)

    @torch.no_grad()
    def folded(self) -> nn.Conv2d:
        plain = copy.deepcopy(self.conv)
        plain.weight.copy_(self.kernel())
        return plain


def fold_do_convs[Model: nn.Module](model: Model) -> Model:
    """Replace every DO-Conv by one ordinary convolution, in place."""
    for name, module in list(model.named_modules()):
        if isinstance(module, DOConv):
            model.set_submodule(name, module.folded())
    return model
