"""Blocks that keep, widen and fuse detail of several scales, as Li et al. 2024 use them."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from leaflab.models.blocks.basic import conv_bn, depthwise_bn

# Each RFB-s branch's kernel after its 1×1, and the dilation of its closing 3×3.
BRANCHES = ((None, 1), ((3, 1), 3), ((1, 3), 3), ((3, 3), 5))


def spd_conv(inputs: int, outputs: int, scale: int) -> nn.Sequential:
    """SPD-Conv (Sunkara and Luo 2022): shrink a map by moving pixels to channels, losing none."""
    return nn.Sequential(nn.PixelUnshuffle(scale), conv_bn(inputs * scale**2, outputs, 1, nn.ReLU))


class RFBs(nn.Module):
    """RFB-s, the small receptive field block (Liu, Huang and Wang 2018)."""

    def __init__(self, width: int, branch_width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                conv_bn(width, branch_width, 1, nn.ReLU),
                *([conv_bn(branch_width, branch_width, kernel, nn.ReLU)] if kernel else []),
                conv_bn(branch_width, branch_width, 3, dilation=dilation),
            )
            for kernel, dilation in BRANCHES
        )
        self.fuse = conv_bn(len(BRANCHES) * branch_width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.fuse(torch.cat([branch(x) for branch in self.branches], dim=1))


class LFN(nn.Module):
    """The lightweight feature fusion network of Li et al. 2024. Fuses by addition."""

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
