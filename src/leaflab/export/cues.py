"""What the pixels alone say: a photo's light, focus and green, and how busy its ground is.

They explain why a photo is strange, in terms that a person can act on.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

LIGHT, FOCUS, GREEN, BUSY = range(4)
_CELL = 8  # pixels


def cues_of(pixels: Tensor) -> Tensor:
    """(photos, 4), from the network's uint8 input."""
    halved = avg_pool2d(pixels.permute(0, 3, 1, 2).float(), 2)
    cells = avg_pool2d(halved, _CELL // 2) + 4  # the hue of black is noise
    light = cells.mean(1).amax((1, 2))  # of the brightest part: a leaf may lie on black
    # Fine detail against coarse, which neither the light nor the contrast changes.
    focus = ((_detail(halved) + 0.01) / (_detail(cells) + 0.1)).sqrt()
    red, green, blue = cells[:, 0], cells[:, 1], cells[:, 2]
    foliage = (2 * green > 1.08 * (red + blue)).float()  # in warm light and in cold
    rim = _rim(cells).log()
    hues = rim - rim.mean(1, keepdim=True)
    mottling = (hues - hues.mean(2, keepdim=True)).abs().mean((1, 2))
    busy = mottling + 0.15 * _rim(foliage[:, None]).mean((1, 2))
    return torch.stack([light, focus, foliage.mean((1, 2)), busy], 1)


def _detail(images: Tensor) -> Tensor:
    grey = images.mean(1, keepdim=True)
    return (avg_pool2d(grey, 3, 1) - grey[:, :, 1:-1, 1:-1]).square().mean((1, 2, 3))


def _rim(cells: Tensor) -> Tensor:
    sides = cells[:, :, :2], cells[:, :, -2:], cells[:, :, :, :2], cells[:, :, :, -2:]
    return torch.cat([side.flatten(2) for side in sides], 2)
