"""The photos that a user means by a list of files and folders."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from leaflab.imaging.decode import PHOTO_SUFFIXES
from leaflab.inference.prediction import Prediction


def find_photos(typed_paths: Iterable[str]) -> Iterator[str | Prediction]:
    """Paths of photos, and an `error` answer for each folder that is empty or can't be read."""
    for typed in typed_paths:
        if Path(typed).is_dir():
            found = list(_walk(Path(typed), frozenset()))
            yield from found or [Prediction("error", typed, error="no photos in this folder")]
        else:
            yield typed


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[str | Prediction]:
    if folder.resolve() in above:  # a link back up the tree
        return
    try:
        names = sorted(entry.name for entry in folder.iterdir())
    except OSError as error:
        yield Prediction("error", str(folder), error=error.strerror)
        return
    for name in names:
        if name.startswith((".", "__MACOSX")):
            continue
        if (entry := folder / name).is_dir():
            yield from _walk(entry, above | {folder.resolve()})
        elif entry.suffix.lower() in PHOTO_SUFFIXES:
            yield str(entry)
