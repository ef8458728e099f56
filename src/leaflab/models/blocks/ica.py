"""Improved coordinate attention (Gu et al. 2025, after Hou et al. 2021).

Average and max pooling are fused by adding them.
"""

import torch
from torch import Tensor, nn

from leaflab.models.blocks.basic import average, conv_bn


class ICA(nn.Module):
    def __init__(self, width: int, reduction: int = 32) -> None:
        super().__init__()
        hidden = max(8, width // reduction)
        self.shared = conv_bn(width, hidden, 1, nn.Hardswish)
        self.row_gate = nn.Conv2d(hidden, width, 1)
        self.column_gate = nn.Conv2d(hidden, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = (average(x, (axis,)) + x.amax(axis, keepdim=True) for axis in (3, 2))
        both = self.shared(torch.cat([rows, columns.transpose(2, 3)], dim=2))
        rows, columns = both.split([int(side) for side in x.shape[2:]], dim=2)
        row_gate = self.row_gate(rows).sigmoid()
        return x * row_gate * self.column_gate(columns.transpose(2, 3)).sigmoid()
