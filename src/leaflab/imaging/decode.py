"""A photo's file to RGB pixels: the one decoder of training, evaluation and prediction."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from leaflab.errors import LeaflabError

Pixels = NDArray[np.uint8]

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .tif .tiff .bmp .heic .heif".split()
)
MAX_PIXELS = 120_000_000


class UnreadablePhoto(LeaflabError):
    """The message is the reason alone, without the file's name."""


def load_photo(file: Path | BinaryIO, short_side: int) -> Pixels:
    """Upright RGB pixels (height, width, 3), shrunk so that the short side fits `short_side`."""
    try:
        with Image.open(file) as image:
            scale = min(1.0, short_side / min(image.size))
            size = (round(image.width * scale), round(image.height * scale))
            image.draft("RGB", size)
            return np.asarray(ImageOps.exif_transpose(image.convert("RGB").resize(size)))
    except OSError as error:
        raise UnreadablePhoto(str(error)) from error
