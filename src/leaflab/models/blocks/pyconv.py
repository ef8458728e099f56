"""PyConv (Duta et al. 2020): kernels of several sizes side by side, the larger in more groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn


class Level(NamedTuple):
    kernel: int
    groups: int
    width: int


class PyConv(nn.Module):
    def __init__(self, inputs: int, levels: Sequence[Level], stride: int = 1) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Conv2d(inputs, width, kernel, stride, kernel // 2, groups=groups, bias=False)
            for kernel, groups, width in levels
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([level(x) for level in self.levels], dim=1)


ROUNDS = 4


@torch.no_grad()
def seed_pyconv(pyramid: PyConv, bottleneck: Any) -> None:
    """Also reorders the bottleneck's inner channels, and corrects the norm after the 3×3.

    A grouped level sees only some of the inputs, so part of the pretrained 3×3 is lost. The order
    of the inner channels is free, and is chosen so that the part that matters least goes.
    """
    levels: list[Any] = list(pyramid.levels)
    connected = torch.cat([_connections(level) for level in levels])
    _reorder(bottleneck, *_best_orders(_worth(bottleneck), connected))

    dense = bottleneck.conv2.weight
    for level, rows in zip(levels, dense.split([lv.out_channels for lv in levels]), strict=True):
        blocks = rows.unflatten(0, (level.groups, -1)).unflatten(2, (level.groups, -1))
        kept = torch.einsum("gogihw->goihw", blocks).flatten(0, 1)
        level.weight.copy_(nn.functional.pad(kept, [level.kernel_size[0] // 2 - 1] * 4))

    lost_mean = (dense.sum((2, 3)) * (1 - connected)) @ _activations(bottleneck.bn1).mean(0)
    bottleneck.bn2.running_mean -= lost_mean


def _connections(level: nn.Conv2d) -> Tensor:
    """(outputs, inputs): 1 where the output sees the input."""
    group = torch.ones(level.out_channels // level.groups, level.in_channels // level.groups)
    return torch.block_diag(*[group] * level.groups)


def _activations(norm: Any) -> Tensor:
    """Typical values (64, channels) after a batch norm and its ReLU, without any photo."""
    normal = torch.special.ndtri(torch.linspace(1 / 128, 1 - 1 / 128, 64))
    return (normal[:, None] * norm.weight + norm.bias).relu()


def _worth(bottleneck: Any) -> Tensor:
    """(outputs, inputs): how much of the bottleneck's variance goes through each 3×3 kernel."""
    energy = bottleneck.conv2.weight.square().sum((2, 3)) * _activations(bottleneck.bn1).var(0)
    last_gain = bottleneck.bn3.weight.square() / (bottleneck.bn3.running_var + bottleneck.bn3.eps)
    use = last_gain @ bottleneck.conv3.weight.flatten(1).square()
    output_worth = use * _activations(bottleneck.bn2).var(0)
    return nn.functional.normalize(energy, p=1) * output_worth[:, None]


def _best_orders(worth: Tensor, connected: Tensor) -> tuple[Tensor, Tensor]:
    """Orders of inputs and of outputs, each in turn the best given the other."""

    def assign(gain: Tensor) -> Tensor:
        return torch.from_numpy(linear_sum_assignment(gain.numpy(), maximize=True)[1])

    inputs = outputs = torch.arange(len(worth))
    for _ in range(ROUNDS):
        outputs = assign(connected @ worth[:, inputs].T)
        inputs = assign(connected.T @ worth[outputs])
    return inputs, outputs


def _reorder(bottleneck: Any, inputs: Tensor, outputs: Tensor) -> None:
    for before, norm, after, order in (
        (bottleneck.conv1, bottleneck.bn1, bottleneck.conv2, inputs),
        (bottleneck.conv2, bottleneck.bn2, bottleneck.conv3, outputs),
    ):
        for values in (before.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var):
            values.copy_(values[order])
        after.weight.copy_(after.weight[:, order])
