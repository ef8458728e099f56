"""Blocks that weigh a map's channels and places by gates that they compute from it."""

import torch
from torch import Tensor, nn

from leaflab.models.blocks.basic import average, conv_bn, halves, interleave


class ShuffleAttention(nn.Module):
    """Zhang and Yang 2021. The norm has no scale and bias of its own, as the gate's follow it."""

    is_spatial: Tensor

    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        if width % (2 * groups):
            raise ValueError(f"twice the {groups} groups must divide the width {width}")
        self.groups = groups
        group_width = width // groups
        self.scale = nn.Parameter(torch.zeros(group_width))
        self.bias = nn.Parameter(torch.ones(group_width))
        # The first half of each group is gated by its mean, the second by its normalised map.
        second_half = torch.arange(width) % group_width >= group_width // 2
        self.register_buffer("is_spatial", second_half.float().view(-1, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        scale, bias = (torch.cat([p] * self.groups).view(-1, 1, 1) for p in (self.scale, self.bias))
        spatial_scale = scale * self.is_spatial
        # Both gates are sigmoid(slope * centred + offset), so one pass serves all channels.
        mean = average(x)
        centred = x - mean
        slope = spatial_scale / torch.sqrt(average(centred * centred) + 1e-5)
        offset = (scale - spatial_scale) * mean + bias
        gate = torch.sigmoid(slope.to(x.dtype) * centred + offset.to(x.dtype))
        return interleave(*halves(x * gate))


class ICA(nn.Module):
    """Improved coordinate attention (Gu et al. 2025), which adds average and max pooling."""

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
