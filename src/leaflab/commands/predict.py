"""`leaflab predict MODEL PHOTOS...`"""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from leaflab.commands.model_argument import add_model_argument, open_model
from leaflab.core.errors import LeaflabError
from leaflab.core.files import atomic_path, digest_of, walk_files
from leaflab.core.lesions import lesion_overlay
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.threads import map_in_order
from leaflab.inference.formats import FORMATS
from leaflab.inference.heat_map import overlay
from leaflab.inference.prediction import Prediction

LONG_JOB = 20  # photos
PICTURE_NAME = re.compile(r".*-[0-9a-f]{8}\.jpg", re.DOTALL)
PICTURE_COMMENT = b"drawn by leaflab predict"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("photos", metavar="PHOTOS", nargs="+", help="files, or folders to search")
    parser.add_argument("--format", choices=FORMATS, default="table")
    parser.add_argument("--heat-maps", type=Path, metavar="FOLDER", help="write heat maps here")
    parser.add_argument("--overlays", type=Path, metavar="FOLDER", help="draw the lesions here")


def run(arguments: argparse.Namespace) -> None:
    predictor = open_model(arguments.model)
    folder: Path | None = arguments.heat_maps
    overlays: Path | None = arguments.overlays
    if overlays and not predictor.info.lesions:
        raise LeaflabError("--overlays needs a model that learned from lesion masks")
    photos = list(find_photos(arguments.photos))
    failures = 0

    def row_of(found: Prediction) -> dict[str, Any]:
        row = found.to_json(predictor.info)
        row |= {"heat_map": _save_heat_map(found, folder)} if folder else {}
        return row | ({"overlay": save_overlay(found, overlays)} if overlays else {})

    def answer(photo: str | Prediction) -> list[dict[str, Any]]:
        if isinstance(photo, Prediction):
            return [row_of(photo)]
        return list(map(row_of, predictor.predict_leaves(photo, bool(folder), bool(overlays))))

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal failures
        for leaves in with_progress(map_in_order(answer, photos), len(photos)):
            failures += leaves[0]["status"] == "error"
            yield from leaves

    # Windows would write its own code page, and the CSV's line ends twice.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[union-attr]
    FORMATS[arguments.format](rows(), predictor.info, sys.stdout)
    if failures:
        raise LeaflabError(f"{failures} of {len(photos)} could not be read")


def with_progress[Item](rows: Iterable[Item], total: int) -> Iterator[Item]:
    if total < LONG_JOB:
        yield from rows
        return
    from tqdm import tqdm  # a tenth of the time that one photo may take

    with tqdm(total=total, unit=" photos", delay=1, mininterval=0.5, leave=False) as bar:
        shares_screen = sys.stdout.isatty()
        for row in rows:
            if shares_screen:
                bar.clear()
            yield row
            bar.update()


def _save_heat_map(prediction: Prediction, folder: Path) -> str | None:
    if prediction.path is None or prediction.pixels is None or prediction.heat_map is None:
        return None
    return _save_picture(overlay(prediction.pixels, prediction.heat_map), prediction, folder)


def save_overlay(prediction: Prediction, folder: Path) -> str | None:
    if prediction.path is None or prediction.pixels is None or prediction.lesion_map is None:
        return None
    picture = lesion_overlay(prediction.pixels, prediction.lesion_map)
    return _save_picture(picture, prediction, folder, "-lesions")


def _save_picture(
    picture: Image.Image, prediction: Prediction, folder: Path, kind: str = ""
) -> str:
    photo, leaf = Path(str(prediction.path)), f"-leaf{prediction.leaf}" if prediction.leaf else ""
    # Cameras reuse names, so the photo's folder goes into the name as a hash.
    mark = digest_of(os.fsencode(photo.absolute()))[:8]
    target = folder / f"{photo.stem[:60]}{leaf}{kind}-{mark}.jpg"
    with atomic_path(target) as scratch:
        picture.save(scratch, quality=90, comment=PICTURE_COMMENT)
    (folder / ".heat-maps").touch()  # so that training takes the folder for no class
    return str(target)


def _is_own_picture(file: Path) -> bool:
    """By the comment too, since a photo's name may end in a date."""
    if PICTURE_NAME.fullmatch(file.name):
        with suppress(OSError), file.open("rb") as content:
            return PICTURE_COMMENT in content.read(100)
    return False


def find_photos(typed_paths: Iterable[str]) -> Iterator[str | Prediction]:
    """Paths of photos, and an `error` answer for each folder that is empty or can't be read."""
    for typed in typed_paths:
        if not os.path.isdir(typed):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            yield typed
            continue
        faults: list[OSError] = []
        files = (Path(typed, name) for name in walk_files(Path(typed), faults.append))
        files = (file for file in files if file.suffix.lower() in PHOTO_SUFFIXES)
        photos = [str(file) for file in files if not _is_own_picture(file)]
        yield from photos
        yield from (Prediction("error", fault.filename, error=fault.strerror) for fault in faults)
        if not photos and not faults:
            yield Prediction("error", typed, error="no photos in this folder")
