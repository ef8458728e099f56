"""Shuffle Attention (Zhang and Yang 2021, "SA-Net").

The norm has no scale and bias of its own, since the gate's follow it at once.
"""

import torch
from torch import Tensor, nn


def interleave(first: Tensor, second: Tensor) -> Tensor:
    """Concatenate the channels and shuffle them in two groups, keeping channels-last memory."""
    pairs = torch.stack([first.permute(0, 2, 3, 1), second.permute(0, 2, 3, 1)], dim=4)
    return pairs.flatten(3).permute(0, 3, 1, 2)


class ShuffleAttention(nn.Module):
    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        if width % (2 * groups):
            raise ValueError(f"twice the {groups} groups must divide the width {width}")
        self.groups = groups
        # Row 0 gates the first half of each group by its mean, row 1 the second by its norm.
        self.scale = nn.Parameter(torch.zeros(2, width // (2 * groups)))
        self.bias = nn.Parameter(torch.ones(2, width // (2 * groups)))

    def forward(self, x: Tensor) -> Tensor:
        # Both gates are sigmoid(slope * centred + offset), so one pass serves all channels.
        mean = x.mean((2, 3), keepdim=True)
        centred = x - mean
        inverse_std = torch.rsqrt((centred * centred).mean((2, 3), keepdim=True) + 1e-5)
        unused = torch.zeros_like(self.scale[0])
        slope = self._for_each_channel(torch.cat([unused, self.scale[1]])) * inverse_std
        offset = self._for_each_channel(torch.cat([self.scale[0], unused])) * mean
        offset = offset + self._for_each_channel(self.bias.flatten())
        gate = torch.sigmoid(slope.to(x.dtype) * centred + offset.to(x.dtype))
        return interleave(*(x * gate).chunk(2, dim=1))

    def _for_each_channel(self, one_group: Tensor) -> Tensor:
        return one_group.repeat(self.groups).view(1, -1, 1, 1)
