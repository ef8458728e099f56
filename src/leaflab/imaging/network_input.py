"""Pixels to network input: the one resize of training, evaluation and prediction."""

import numpy as np
from PIL import Image

from leaflab.imaging.decode import Pixels


def needs_turn(pixels: Pixels, height: int, width: int) -> bool:
    """Whether the photo stands across an oblong input: a quarter turn beats squashing it."""
    return (pixels.shape[0] - pixels.shape[1]) * (height - width) < 0


def to_network_input(pixels: Pixels, height: int, width: int) -> Pixels:
    """The whole photo at (height, width, 3). Nothing is cropped: a lesion may lie at the edge."""
    if needs_turn(pixels, height, width):
        pixels = np.rot90(pixels)
    # Not `resize`, which smooths as it shrinks: training's warp doesn't, and fine texture counts.
    photo = Image.fromarray(pixels)
    whole = (0, 0, *photo.size)
    return np.asarray(
        photo.transform((width, height), Image.Transform.EXTENT, whole, Image.Resampling.BILINEAR)
    )
