"""PyConv (Duta et al. 2020): kernels of several sizes side by side, the larger in more groups."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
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
