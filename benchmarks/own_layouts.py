"""Whether the same photos give the same table in every layout and format.

python benchmarks/own_layouts.py DATA_FOLDER [--every 1]
"""

import argparse
import csv
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openpyxl
import pillow_heif
from PIL import Image

from leaflab.core.pixels import Pixels, load_photo
from leaflab.core.settings import merged, read_params
from leaflab.core.workspace import Workspace
from leaflab.sources.own import read_own
from leaflab.sources.stage import LabelSettings

PARAMS = read_params(Path(__file__).parents[1] / "params.yaml")
LARGEST_ERROR = 5  # grey levels on average, which lossy formats stay within

Settings = dict[str, Any]
Layout = Callable[[Sequence[Path], Path], Settings]


def _turned_with_tag(image: Image.Image, file: Path) -> None:
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(file, exif=exif, quality=95)


FORMATS: dict[str, Callable[[Image.Image, Path], object]] = {
    "upper.JPEG": lambda image, file: image.save(file, quality=95),
    "mpo.jpg": lambda i, file: i.save(file, "MPO", save_all=True, append_images=[i], quality=95),
    "cmyk.jpg": lambda image, file: image.convert("CMYK").save(file, quality=95),
    "turned.jpg": _turned_with_tag,
    "plain.png": lambda image, file: image.save(file, compress_level=1),
    "palette.png": lambda image, file: image.quantize().save(file, compress_level=1),
    "alpha.png": lambda image, file: image.convert("RGBA").save(file, compress_level=1),
    "deep.png": lambda image, file: cv2.imwrite(str(file), np.uint16(image)[..., ::-1] * 257),
    "plain.webp": lambda image, file: image.save(file, quality=90, method=0),
    "plain.avif": lambda image, file: image.save(file, quality=90, speed=10),
    "plain.tif": lambda image, file: image.save(file),
    "plain.bmp": lambda image, file: image.save(file),
    "iphone.HEIC": lambda image, file: pillow_heif.from_pillow(image).save(
        file, quality=70, enc_params={"preset": "ultrafast"}
    ),
}


def _copied(pattern: str, sources: Sequence[Path], folder: Path) -> Settings:
    for n, source in enumerate(sources):
        part, grade = ("train", "valid", "test")[n % 3], n % 3 * (source.parent.name != "healthy")
        place = pattern.format(disease=source.parent.name, part=part, grade=grade)
        (folder / place).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / place / f"{n}{source.suffix}")
    return {}


def _with_csv(sources: Sequence[Path], folder: Path) -> Settings:
    _copied("叶片, 2024 a", sources, folder)
    rows = [(f"叶片, 2024 a\\{n}{s.suffix}", f" {s.parent.name}") for n, s in enumerate(sources)]
    with (folder / "labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([("File", "Disease"), (), *rows])
    return {"file": "labels.csv"}


def _with_workbook(sources: Sequence[Path], folder: Path) -> Settings:
    _copied("images", sources, folder)
    book = openpyxl.Workbook()
    sheet = book.create_sheet("标签")
    for row in [("照片", "病名"), *((n, source.parent.name) for n, source in enumerate(sources))]:
        sheet.append(row)
    book.save(folder / "labels.xlsx")
    return {"file": "labels.xlsx", "sheet": "标签", "columns": {"file": "照片", "disease": "病名"}}


def _converted(name: str, sources: Sequence[Path], folder: Path) -> Settings:
    for n, source in enumerate(sources):
        (folder / source.parent.name).mkdir(parents=True, exist_ok=True)
        with Image.open(source) as image:
            file = folder / source.parent.name / f"{n}{Path(name).suffix}"
            FORMATS[name](image.convert("RGB"), file)
    return {}


LAYOUTS: dict[str, Layout] = {
    "class folders": partial(_copied, "{disease}"),
    "wrapped class folders": partial(_copied, "download/photos/{disease}"),
    "severity folders": partial(_copied, "{disease}/{grade}"),
    "ready-made parts": partial(_copied, "{part}/{disease}"),
    "csv": _with_csv,
    "excel": _with_workbook,
}
CONVERSIONS: dict[str, Layout] = {name: partial(_converted, name) for name in FORMATS}


def _same(found: Pixels, source: Path) -> bool:
    expected = load_photo(source, 288)
    return (
        found.shape == expected.shape and abs(found - expected.astype(int)).mean() < LARGEST_ERROR
    )


def matching_photos(sources: Sequence[Path], layout: Layout, zipped: bool, scratch: Path) -> int:
    """How many of the photos come back from `layout` with their label and their pixels."""
    photos = scratch / "photos"
    labels = LabelSettings.read(merged(PARAMS, {"labels": layout(sources, photos)}))
    if zipped:
        photos = Path(shutil.make_archive(str(photos), "zip", scratch, photos.name))
    listing = read_own(photos, labels, Workspace(scratch))
    found = {sources[int(Path(photo.path).stem)]: photo for photo in listing.photos}
    return sum(
        photo.disease == source.parent.name
        and _same(load_photo(listing.locations[photo.source] / photo.path, 288), source)
        for source, photo in found.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every n-th photo")
    arguments = parser.parse_args()
    sources = sorted(arguments.data.glob("chilli/*/*"))[:: arguments.every]
    trials = [(name, zipped) for name in LAYOUTS for zipped in (False, True)]
    for name, zipped in trials + [(name, False) for name in CONVERSIONS]:
        with tempfile.TemporaryDirectory() as scratch:
            same = matching_photos(sources, (LAYOUTS | CONVERSIONS)[name], zipped, Path(scratch))
        print(f"{name}{', zipped' * zipped}: {same} of {len(sources)} the same", flush=True)


if __name__ == "__main__":
    main()
