"""Starting a pyramid convolution from the pretrained 3×3 that it replaces."""

from typing import Any

import torch

from leaflab.models.blocks.pyconv import PyConv


@torch.no_grad()
def seed_pyconv(pyramid: PyConv, bottleneck: Any) -> None:
    dense = bottleneck.conv2.weight
    levels: list[Any] = list(pyramid.levels)
    for level, rows in zip(levels, dense.split([lv.out_channels for lv in levels]), strict=True):
        blocks = rows.unflatten(0, (level.groups, -1)).unflatten(2, (level.groups, -1))
        kept = torch.einsum("gogihw->goihw", blocks).flatten(0, 1)
        level.weight.copy_(torch.nn.functional.pad(kept, [level.kernel_size[0] // 2 - 1] * 4))
