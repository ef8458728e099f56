"""A file to pixels, and pixels to network input, for training, evaluation and prediction alike."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from leaflab.core.errors import LeaflabError

Pixels = NDArray[np.uint8]

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp"}
    | {".heic", ".heif"}
)
MAX_PIXELS = 120_000_000
MAX_ASPECT = 4  # a panorama's long side is kept to this many short sides' length

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_ORIENTATION = 0x0112
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow warns below our own pixel limit, and about odd tags in photos that decode well.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


class MemoryBudget:
    """Memory that all threads share: a photo waits until there is room to decode it."""

    def __init__(self, size: int) -> None:
        self._size, self._used, self._strict = size, 0, False
        self._turn, self._freed = threading.Lock(), threading.Condition()

    def limit_to(self, size: int) -> None:
        """From now on a photo that needs more than `size` bytes is refused, not decoded alone."""
        self._size, self._strict = size, True

    @contextmanager
    def taking(self, needed: int) -> Iterator[None]:
        if self._strict and needed > self._size:
            raise UnreadablePhoto(
                f"decoding it takes {needed / 1e6:,.0f} MB, over the limit of "
                f"{self._size / 1e6:,.0f} MB; send it smaller, or as a JPEG"
            )
        with self._turn, self._freed:  # in turn, or small photos could keep a large one waiting
            self._freed.wait_for(lambda: not self._used or self._used + needed <= self._size)
            self._used += needed
        try:
            yield
        finally:
            with self._freed:
                self._used -= needed
                self._freed.notify()


DECODING_MEMORY = MemoryBudget(1_000_000_000)


class UnreadablePhoto(LeaflabError):
    """The message is the reason alone, without the file's name."""


def load_photo(file: Path | BinaryIO, short_side: int) -> Pixels:
    """Upright RGB pixels (height, width, 3), shrunk so that the short side fits `short_side`."""
    with opened_photo(file) as photo, DECODING_MEMORY.taking(4 * photo.width * photo.height):
        scale = min(1, short_side / min(photo.size), MAX_ASPECT * short_side / max(photo.size))
        size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
        drafted = photo.draft("RGB", size)  # a JPEG decodes at down to an eighth of its size
        photo.load()
        box = drafted[1] if drafted else None
        image = _as_rgb(photo).resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
        turn = _TO_UPRIGHT.get(exif_of(photo).get(_ORIENTATION, 1))
        return np.asarray(image if turn is None else image.transpose(turn))


@contextmanager
def opened_photo(file: Path | BinaryIO) -> Iterator[Image.Image]:
    """The photo with only its header read. Whatever then fails is an UnreadablePhoto."""
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(file.open("rb")) if isinstance(file, Path) else file
            stream.seek(0)
            if not (start := stream.read(12)):
                raise UnreadablePhoto("the file is empty")
            formats = _heif_format() if start[4:8] == b"ftyp" else _FORMATS
            photo = stack.enter_context(Image.open(stream, formats=formats))
            if photo.width * photo.height > MAX_PIXELS:
                raise UnreadablePhoto(f"{photo.width} × {photo.height} pixels is {_TOO_LARGE}")
            yield photo
    except (UnreadablePhoto, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise UnreadablePhoto(f"the photo is {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise UnreadablePhoto("not a JPEG, PNG, WebP, TIFF, BMP or HEIC photo") from None
    except Exception as error:  # decoders raise errors of many types on damaged files
        cause = " ".join(str(error).split())
        reason = getattr(error, "strerror", None) or f"the file is cut off or damaged ({cause})"
        raise UnreadablePhoto(reason) from error


def exif_of(photo: Image.Image) -> Image.Exif:
    """Empty where the tags are damaged: the pixels are still good."""
    try:
        return photo.getexif()
    except (SyntaxError, ValueError, OSError):
        return Image.Exif()


@cache
def _heif_format() -> tuple[str]:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)
    return ("HEIF",)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these greys at 255, not scale them
        values = np.nan_to_num(np.asarray(image, np.float32))
        whites = (1, 255) if image.mode == "F" else ()
        white = next((white for white in whites if values.max() <= white), 65535)
        image = Image.fromarray((values * (255 / white) + 0.5).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:  # on white, as a viewer shows it; hidden colours are junk
        rgba = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(rgba, mask=rgba)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        inks, screen = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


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
