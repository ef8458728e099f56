import io
import random
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from leaflab.core.pixels import MAX_ASPECT, UnreadablePhoto, load_photo

pillow_heif.register_heif_opener()

QUARTERS = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [220, 220, 40]]], np.uint8)
PICTURE = Image.fromarray(QUARTERS).resize((192, 128), Image.Resampling.NEAREST)
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF"]


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file


def error(pixels, expected):
    assert pixels.dtype == np.uint8
    assert pixels.shape == np.shape(expected)
    return abs(pixels.astype(int) - np.asarray(expected)).mean()


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_pixels(kind):
    assert error(load_photo(saved(PICTURE, kind), 500), PICTURE) < 3
    assert error(load_photo(saved(PICTURE, kind), 32), PICTURE.resize((48, 32))) < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_tag_is_applied_once(kind, orientation):
    tagged = PICTURE.copy()
    exif = tagged.getexif()
    exif[0x0112] = orientation
    tagged.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(tagged)
    pixels = load_photo(saved(PICTURE, kind, exif=exif.tobytes()), 64)
    assert error(pixels, upright.reduce(2)) < 5


@pytest.mark.parametrize(
    ("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("P", "PNG")]
)
def test_colour_modes(mode, kind):
    image = PICTURE.quantize() if mode == "P" else PICTURE.convert(mode)
    assert error(load_photo(saved(image, kind), 500), PICTURE) < 3


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("PNG", np.full((40, 40), 100, np.uint8)),
        ("JPEG", np.full((40, 40), 100, np.uint8)),
        ("PNG", np.full((40, 40), 100 * 257, np.uint16)),
        ("TIFF", np.full((40, 40), 100 * 257, ">u2")),
        ("TIFF", np.full((40, 40), 100 / 255, np.float32)),
    ],
)
def test_grey_photos_keep_their_brightness(kind, values):
    assert (
        error(load_photo(saved(Image.fromarray(values), kind), 20), np.full((20, 20, 3), 100)) == 0
    )


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_pixels_are_white(mode):
    image = Image.new(mode, (40, 40), 0)
    options = {"transparency": 0} if mode == "P" else {}
    assert load_photo(saved(image, "PNG", **options), 20).min() == 255


def test_a_phone_jpeg_with_two_pictures_gives_the_first():
    file = saved(PICTURE, "MPO", save_all=True, append_images=[Image.new("RGB", (64, 64))])
    assert error(load_photo(file, 500), PICTURE) < 3


def test_damaged_tags_do_not_cost_the_photo():
    assert error(load_photo(saved(PICTURE, "JPEG", exif=b"Exif\0\0junk"), 500), PICTURE) < 3


@pytest.mark.parametrize(
    ("size", "shape"),
    [((8660, 5774), (100, 150)), ((20000, 200), (4, 100 * MAX_ASPECT)), ((1, 9000), (400, 1))],
)
def test_large_and_long_photos_come_out_small(size, shape):
    assert load_photo(saved(Image.new("L", size), "JPEG"), 100).shape == (*shape, 3)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(PICTURE, "PNG").getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(UnreadablePhoto, match="limit of 120 megapixels"):
        load_photo(io.BytesIO(png), 100)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_cut_off_file_is_unreadable(kind):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8))
    content = saved(noise, kind).getvalue()
    with pytest.raises(UnreadablePhoto):
        load_photo(io.BytesIO(content[: len(content) * 2 // 3]), 32)


@pytest.mark.parametrize("kind", FORMATS)
def test_damage_gives_pixels_or_a_reason(kind):
    rng, content = random.Random(0), saved(PICTURE, kind).getvalue()
    for _ in range(25):
        damaged = bytearray(content)
        damaged[rng.randrange(min(200, len(content)))] = rng.randrange(256)
        try:
            assert load_photo(io.BytesIO(damaged), 32).shape[2] == 3
        except UnreadablePhoto as reason:
            assert "\n" not in str(reason)


def test_reasons_name_the_cause(tmp_path):
    for content, reason in ((b"", "empty"), (b"<html>404</html>", "not a JPEG")):
        with pytest.raises(UnreadablePhoto, match=reason):
            load_photo(io.BytesIO(content), 32)
    with pytest.raises(UnreadablePhoto, match="No such file"):
        load_photo(tmp_path / "absent.jpg", 32)
