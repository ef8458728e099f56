"""Shuffle Attention (Zhang and Yang 2021, "SA-Net").

The norm has no scale and bias of its own, since the gate's follow it at once.
"""

import torch
from torch import Tensor, nn

from leaflab.models.blocks.basic import average, halves, interleave


class ShuffleAttention(nn.Module):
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
