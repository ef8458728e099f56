"""The photos that a user means by a list of files and folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from leaflab.imaging.decode import PHOTO_SUFFIXES
from leaflab.inference.prediction import Prediction
from leaflab.walking import walk_files


def find_photos(typed_paths: Iterable[str]) -> Iterator[str | Prediction]:
    """Paths of photos, and an `error` answer for each folder that is empty or can't be read."""
    for typed in typed_paths:
        if not os.path.isdir(typed):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            yield typed
            continue
        faults: list[OSError] = []
        files = (Path(typed, name) for name in walk_files(Path(typed), faults.append))
        photos = [str(file) for file in files if file.suffix.lower() in PHOTO_SUFFIXES]
        yield from photos
        yield from (Prediction("error", fault.filename, error=fault.strerror) for fault in faults)
        if not photos and not faults:
            yield Prediction("error", typed, error="no photos in this folder")
