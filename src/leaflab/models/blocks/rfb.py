"""RFB-s, the small receptive field block (Liu, Huang and Wang 2018), as Li et al. 2024 use it."""

import torch
from torch import Tensor, nn

from leaflab.models.blocks.basic import conv_bn

# Each branch's kernel after its 1×1, and the dilation of its closing 3×3.
BRANCHES = ((None, 1), ((3, 1), 3), ((1, 3), 3), ((3, 3), 5))


class RFBs(nn.Module):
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
