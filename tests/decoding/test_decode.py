import io
import random
import struct
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

from leaflab.core import pixels as decoding
from leaflab.core.pixels import MAX_ASPECT, UnreadablePhoto, load_photo
from leaflab.core.threads import MemoryBudget

pillow_heif.register_heif_opener()  # to write HEIC: the product's decoder only reads

QUARTERS = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [220, 220, 40]]], np.uint8)
PICTURE = Image.fromarray(QUARTERS).resize((192, 128), Image.Resampling.NEAREST)
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF", "AVIF"]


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


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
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


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("suffix", "options"), [(".png", []), (".tif", []), (".tif", [cv2.IMWRITE_TIFF_COMPRESSION, 1])]
)
def test_a_sensor_of_any_depth_keeps_its_brightness(bits, colour, suffix, options):
    picture = PICTURE if colour else PICTURE.convert("L")
    values = (np.asarray(picture) / 255 * (2**bits - 1)).round().astype(np.uint16)
    content = cv2.imencode(suffix, values[..., ::-1] if colour else values, options)[1]
    assert error(load_photo(io.BytesIO(content), 500), picture.convert("RGB")) < 1


def swapped_profile():
    """sRGB with its red and green primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
def test_a_colour_profile_is_applied(kind):
    stored = Image.fromarray(np.asarray(PICTURE)[..., [1, 0, 2]])
    assert error(load_photo(saved(stored, kind, icc_profile=swapped_profile()), 500), PICTURE) < 3


@pytest.mark.parametrize(("mode", "profile"), [("RGB", b"junk" * 50), ("CMYK", swapped_profile())])
def test_a_useless_profile_does_not_cost_the_photo(mode, profile):
    file = saved(PICTURE.convert(mode), "JPEG", icc_profile=profile)
    assert error(load_photo(file, 500), PICTURE) < 3


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("missing", [1, 2, 20])
@pytest.mark.parametrize("side", [500, 32])
def test_a_jpeg_that_lacks_its_last_bytes_is_read(missing, progressive, side):
    exif = Image.Exif()
    exif[0x0112] = 6
    grain = np.random.default_rng(0).integers(0, 30, (128, 192, 1), np.uint8)
    whole = saved(Image.fromarray(PICTURE + grain), "JPEG", progressive=progressive, exif=exif)
    pixels = load_photo(io.BytesIO(whole.getvalue()[:-missing]), side)
    assert error(pixels, load_photo(whole, side)) < 3


def test_strips_leave_no_seams(monkeypatch):
    noise = np.random.default_rng(0).integers(0, 255, (301, 403, 4), np.uint8)
    file = saved(Image.fromarray(noise), "PNG")
    whole = load_photo(file, 20)
    monkeypatch.setattr(decoding, "_STRIP_PIXELS", 3000)
    assert error(load_photo(file, 20), whole) == 0


def test_threads_share_one_budget_and_an_outsized_job_runs_alone():
    budget, running, seen = MemoryBudget(10), [], []

    def work(size):
        with budget.taking(size):
            running.append(size)
            threading.Event().wait(0.005)
            seen.append(list(running))
            running.remove(size)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, [4, 4, 25, 3, 7, 1] * 4))
    assert all(sum(sizes) <= 10 or sizes == [25] for sizes in seen)
    assert any(len(sizes) > 1 for sizes in seen)


def test_a_server_refuses_what_would_pass_its_memory(monkeypatch):
    monkeypatch.setattr(decoding, "DECODING_MEMORY", budget := MemoryBudget(0))
    budget.limit_to(50_000)
    assert load_photo(saved(PICTURE, "JPEG"), 16).shape == (16, 24, 3)
    with pytest.raises(UnreadablePhoto, match="over the limit"):
        load_photo(saved(PICTURE, "PNG"), 16)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_eight_large_photos_at_once_take_the_memory_of_one(tmp_path):
    Image.new("RGBA", (4000, 4000), "green").save(tmp_path / "a.png", compress_level=1)  # 64 MB
    program = """
import re, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from leaflab.core.pixels import DECODING_MEMORY, load_photo
peak = lambda: int(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
before = peak()
DECODING_MEMORY.limit_to(100_000_000)
list(ThreadPoolExecutor(8).map(load_photo, [Path(sys.argv[1])] * 8, [64] * 8))
print(peak() - before)
"""
    grown = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.png"])
    assert int(grown) < 128_000
