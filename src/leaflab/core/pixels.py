"""A file to pixels, and pixels to network input, for training, evaluation and prediction alike."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFile, UnidentifiedImageError

from leaflab.core.errors import LeaflabError
from leaflab.core.threads import MemoryBudget

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp"}
    | {".heic", ".heif", ".hif", ".avif"}
)
PHOTO_KINDS = "JPEG, PNG, WebP, TIFF, BMP, HEIC or AVIF"
MAX_PIXELS = 120_000_000
MAX_ASPECT = 4  # a panorama's long side is kept to this many short sides' length
DECODING_MEMORY = MemoryBudget(1_000_000_000)

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_BYTES_A_PIXEL = {"WEBP": 17, "AVIF": 11, "HEIF": 9}  # these decoders keep copies of their own
_STRIP_PIXELS = 150_000
_WHITES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # what sensors put in 16 bits
_MOST_MISSING = 0.02  # of a JPEG's rows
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
# One block for each photo goes back to the system when freed. Small ones stay with their thread.
Image.core.set_block_size(2**29)


class UnreadablePhoto(LeaflabError):
    """The message is the reason alone, without the file's name."""


def load_photo(file: Path | BinaryIO, short_side: int) -> Pixels:
    """Upright sRGB pixels (height, width, 3), shrunk so that the short side fits `short_side`."""
    with opened_photo(file) as photo:
        scale = min(1, short_side / min(photo.size), MAX_ASPECT * short_side / max(photo.size))
        size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
        needed = _bytes_to_decode(photo, scale)
        if not DECODING_MEMORY.allows(needed):
            raise UnreadablePhoto(
                f"decoding it takes {needed / 1e6:,.0f} MB, over the limit of "
                f"{DECODING_MEMORY.size / 1e6:,.0f} MB; save it smaller, or as a plain JPEG"
            )
        with DECODING_MEMORY.taking(needed):
            image = _decoded(photo, size)
            turn = _TO_UPRIGHT.get(exif_of(photo).get(_ORIENTATION, 1))
            photo.im = image.im  # frees the full size before another photo gets its memory
        return np.asarray(image if turn is None else image.transpose(turn))


@contextmanager
def opened_photo(file: Path | BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """The photo with only its header read. Whatever then fails is an UnreadablePhoto."""
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(file.open("rb")) if isinstance(file, Path) else file
            stream.seek(0)
            if not (start := stream.read(12)):
                raise UnreadablePhoto("the file is empty")
            formats = _container_formats() if start[4:8] == b"ftyp" else _FORMATS
            photo = stack.enter_context(Image.open(stream, formats=formats))
            if photo.width * photo.height > MAX_PIXELS:
                raise UnreadablePhoto(f"{photo.width} × {photo.height} pixels is {_TOO_LARGE}")
            yield photo
    except UnreadablePhoto, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise UnreadablePhoto(f"the photo is {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise UnreadablePhoto(f"not a {PHOTO_KINDS} photo") from None
    except Exception as error:  # decoders raise errors of many types on damaged files
        cause = " ".join(str(error).split())
        reason = getattr(error, "strerror", None) or f"the file is cut off or damaged ({cause})"
        raise UnreadablePhoto(reason) from error


def exif_of(photo: Image.Image) -> Image.Exif:
    """Empty where the tags are damaged: the pixels are still good."""
    try:
        return photo.getexif()
    except SyntaxError, ValueError, OSError:
        return Image.Exif()


@cache
def _container_formats() -> tuple[str, ...]:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False)
    return ("AVIF", "HEIF")


def _bytes_to_decode(photo: Any, scale: float) -> int:
    is_jpeg = photo.format in ("JPEG", "MPO")
    drafted = 2 ** min(3, int(-math.log2(scale))) if is_jpeg else 1
    each: float = _BYTES_A_PIXEL.get(photo.format) or {"L": 1, "P": 1, "I;16": 2}.get(photo.mode, 4)
    if photo.format == "TIFF":  # one strip may be the whole photo, and turning it makes a copy
        each *= 3
    each *= (1 + _has_deep_colour(photo)) / drafted**2
    if is_jpeg and photo.info.get("progressive"):  # holds every coefficient, whatever the draft
        samples = [across * down for _, across, down, _ in photo.layer]
        each += 2 * sum(samples) / max(samples)
    reduced = drafted * max(1, int(1 / (3 * scale * drafted)))
    each += 4 / reduced**2 + 4 * scale / reduced  # the reduced copy, and the resize's first pass
    return int(each * photo.width * photo.height)


def _decoded(photo: ImageFile.ImageFile, size: tuple[int, int]) -> Image.Image:
    stream, deep = photo.fp, _has_deep_colour(photo)
    drafted = photo.draft("RGB", size)  # a JPEG decodes at down to an eighth of its size
    try:
        photo.load()
    except OSError:
        if photo.format not in ("JPEG", "MPO") or not _finish_jpeg(photo, stream, size):
            raise
    _, _, width, height = drafted[1] if drafted else (0, 0, *photo.size)
    step = max(1, int(min(width / size[0], height / size[1]) / 3))
    profile = photo.info.get("icc_profile") or b""
    if photo.mode == "RGB" and not deep and not photo.has_transparency_data:
        image = photo.reduce(step) if step > 1 else photo
    else:
        image = _reduced_in_strips(photo, step, profile, stream if deep else None)
    image = image.resize(size, Image.Resampling.BICUBIC, (0, 0, width / step, height / step))
    return image if photo.mode == "CMYK" else _in_srgb(image, profile)


def _reduced_in_strips(photo: Image.Image, step: int, profile: bytes, deep: Any) -> Image.Image:
    """Converting the whole photo to RGB at once would take several times its memory."""
    rows = step * max(1, _STRIP_PIXELS // (photo.width * step))
    boxes = [(0, y, photo.width, min(y + rows, photo.height)) for y in range(0, photo.height, rows)]
    strip_at = _in_eight_bits(photo, boxes, deep)
    image = Image.new("RGB", (math.ceil(photo.width / step), math.ceil(photo.height / step)))
    for box in boxes:
        image.paste(_as_rgb(strip_at(box), profile).reduce(step), (0, box[1] // step))
    return image


def _finish_jpeg(photo: Image.Image, stream: Any, size: tuple[int, int]) -> bool:
    """Decode a JPEG that lacks its end, as viewers do. False if too much of it is missing."""
    stream.seek(0)
    ended = Image.open(io.BytesIO(stream.read() + b"\xff\xd9"), formats=["JPEG"])
    ended.draft("RGB", size)
    ended.load()
    # The decoder paints what is missing in mid-grey.
    top = ended.height - 1 - int(_MOST_MISSING * ended.height)
    if abs(np.asarray(ended.crop((0, top, ended.width, ended.height)), int) - 128).max() <= 1:
        return False
    photo.im, photo.tile = ended.im, []  # type: ignore[attr-defined]
    return True


def _raw_mode(tile: Any) -> str:
    return str(tile.args if isinstance(tile.args, str) else tile.args[0])


def _has_deep_colour(photo: Any) -> bool:
    is_colour = photo.format in ("PNG", "TIFF") and photo.mode == "RGB"
    return is_colour and any(";16" in _raw_mode(tile) for tile in photo.tile)


def _in_eight_bits(
    photo: Image.Image, boxes: list[Box], deep_colour: Any
) -> Callable[[Box], Image.Image]:
    """Few files say how many of their 16 bits are used, so the brightest value decides.

    `deep_colour` is the open file of a photo with 16 bits for each colour.
    """
    if photo.mode.startswith(("I", "F")):

        def values(box: Box) -> NDArray[np.float32]:
            return np.nan_to_num(np.asarray(photo.crop(box), np.float32))

    elif deep_colour and np.max(photo.getextrema()) <= _WHITES[-2] >> 8:
        # Pillow keeps the upper byte alone. Read in the other byte order, it gives the lower one.
        lower = Image.open(deep_colour, formats=_FORMATS)
        for index, tile in enumerate(lower.tile):
            raw = _raw_mode(tile)[:-1] + ("L" if _raw_mode(tile).endswith("B") else "B")
            args = (raw, *tile.args[1:]) if isinstance(tile.args, tuple) else raw
            lower.tile[index] = tile._replace(args=args)

        def values(box: Box) -> NDArray[np.float32]:
            return np.asarray(photo.crop(box), np.float32) * 256 + np.asarray(lower.crop(box))

    else:
        return photo.crop
    most = max(values(box).max() for box in boxes)
    whites = (1, *_WHITES) if photo.mode == "F" else _WHITES
    white = next((white for white in whites if most <= white), most)
    return lambda box: Image.fromarray(
        (values(box) * (255 / white) + 0.5).clip(0, 255).astype(np.uint8)
    )


def _as_rgb(image: Image.Image, profile: bytes) -> Image.Image:
    if image.has_transparency_data:  # on white, as a viewer shows it; hidden colours are junk
        rgba = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(rgba, mask=rgba)
    if image.mode == "CMYK":
        image = _in_srgb(image, profile)
    return image if image.mode == "RGB" else image.convert("RGB")


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    change = _change_to_srgb(profile, image.mode) if profile else None
    return change.apply(image) if change else image


@lru_cache(16)
def _change_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or describes another mode."""
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if "sRGB IEC61966" in ImageCms.getProfileDescription(source):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError, OSError:
        return None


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
