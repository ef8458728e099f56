"""LFN, the lightweight feature fusion network of Li et al. 2024. Fuses by addition."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from leaflab.models.blocks.basic import conv_bn, depthwise_bn


class LFN(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.steps = nn.ModuleList(
            nn.Sequential(depthwise_bn(shallow, 3, stride=2), conv_bn(shallow, deep, 1, nn.ReLU))
            for shallow, deep in pairwise(widths)
        )

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """Maps from shallow to deep, each half the size of the one before, to the last's shape."""
        fused = maps[0]
        for step, deeper in zip(self.steps, maps[1:], strict=True):
            fused = step(fused) + deeper
        return fused
