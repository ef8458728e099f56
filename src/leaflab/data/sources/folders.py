"""Photos in a folder for each class, as the built-in data sets come."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from leaflab.data.records import LeftOut
from leaflab.data.sources.listing import digest_files
from leaflab.imaging.decode import PHOTO_SUFFIXES
from leaflab.walking import walk_files
from leaflab.workspace import Workspace


def digest_photos(
    root: Path, folders: Iterable[str], workspace: Workspace
) -> tuple[dict[str, str], list[LeftOut]]:
    """The digests of the photos below `folders`, by their path from `root`."""
    paths = [
        f"{folder}/{name}".removeprefix("./")
        for folder in folders
        for name in walk_files(root / folder)
        if PurePosixPath(name).suffix.lower() in PHOTO_SUFFIXES
    ]
    return digest_files(root, paths, workspace)
