"""Ordinary changes of camera, light, focus, framing and compression, to a decoded photo."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from leaflab.core.pixels import Pixels


def relit(pixels: Pixels, gains: ArrayLike) -> Pixels:
    """`gains` multiplies all colours, or red, green and blue each."""
    levels = np.broadcast_to(gains, 3)[:, None] * np.arange(256)
    return np.asarray(
        Image.fromarray(pixels).point(levels.clip(0, 255).astype(int).ravel().tolist())
    )


def blurred(pixels: Pixels, radius: float) -> Pixels:
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(radius)))


def cropped(pixels: Pixels, share: float, place: float = 0.5) -> Pixels:
    """Keeps a share of the width, so that a square photo becomes 3:4 at 0.75."""
    kept = max(1, round(pixels.shape[1] * share))
    left = round((pixels.shape[1] - kept) * place)
    return pixels[:, left : left + kept]


def compressed(pixels: Pixels, quality: int) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


CAMERA_CHANGES: dict[str, Callable[[Pixels], Pixels]] = {
    "warm": partial(relit, gains=(1.08, 1, 0.85)),
    "dim": partial(relit, gains=0.7),
    "blur": partial(blurred, radius=1),
    "crop": partial(cropped, share=0.75),
    "jpeg": partial(compressed, quality=50),
}
CAMERA_WORDS = {
    "warm": "a warm tint",
    "dim": "30 % less light",
    "blur": "a blur of 1 pixel",
    "crop": "a crop to 3/4 of the width",
    "jpeg": "strong JPEG compression",
}
