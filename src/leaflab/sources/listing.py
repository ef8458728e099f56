"""What a data set's reader returns, and the cached digests that every reader needs."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, walk_files, write_text
from leaflab.core.names import some
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.records import Credit, Labels, LeftOut, ListedPhoto, write_table
from leaflab.core.tables import remembered
from leaflab.core.workspace import Workspace

# File systems round times (FAT to 2 s), so a file this fresh may change again unnoticed.
_SETTLED_NS = 2_000_000_000
_MOST_CLASSES = 200


@dataclass(frozen=True)
class Listing:
    photos: Sequence[ListedPhoto]
    labels: Labels
    locations: Mapping[str, Path]  # each photo's `source`, and the folder that it stands for
    left_out: Sequence[LeftOut] = ()
    credits: Sequence[Credit] = ()
    unlabelled: Sequence[ListedPhoto] = ()  # their disease is empty, and `left_out` says why
    notes: Sequence[str] = ()  # how the labels were read

    def summary(self) -> str:
        """For the terminal: how the labels were read, and each class with its number of photos."""
        counts = Counter(photo.disease for photo in self.photos)
        width = len(f"{max(counts.values(), default=0):,}")
        lines = [f"  {counts[name]:{width},}  {name}" for name in self.labels.classes]
        lines[_MOST_CLASSES:] = [f"  and {len(lines):,} classes in all"] * (
            len(lines) > _MOST_CLASSES
        )
        total = f"{len(self.photos):,} photos in {len(self.labels.classes):,} classes:"
        rest = [f"Severity grades: {some(self.labels.grades)}."] * bool(self.labels.grades)
        if sites := Counter(photo.site for photo in self.photos if photo.site):
            rest.append(f"Sites: {some(f'{site} ({count:,})' for site, count in sites.items())}.")
        if self.left_out:
            places = Counter(
                top + "/" if inner else top
                for top, inner, _ in (file.path.partition("/") for file in self.left_out)
            )
            where = (
                f"{count:,} in {top}" if "/" in top else top for top, count in places.most_common()
            )
            rest.append(f"Left out: {some(where, 5)}.")
        return "\n".join([*self.notes, total, *lines, *rest])

    def save(self, data: Path) -> None:
        write_table(data / "listing.jsonl", sorted(self.photos, key=lambda p: (p.source, p.path)))
        write_table(
            data / "unlisted.jsonl", sorted(self.left_out, key=lambda p: (p.path, p.reason))
        )
        self.labels.save(data / "labels.json")


def digest_files(
    folder: Path, paths: Iterable[str], workspace: Workspace
) -> tuple[dict[str, str], list[LeftOut]]:
    """The digest of each path in `folder`, and those that can't be read.

    Only files whose size, times or identity changed since the last call are read.
    """
    memo = workspace.cache / "digests" / f"{digest_of(os.fsencode(folder.resolve()))}.json"
    known = remembered(memo)
    digests, learned, left_out = {}, {}, []
    settled = time.time_ns() - _SETTLED_NS
    for path in paths:
        shown = path.encode(errors="replace").decode()
        if shown != path:
            left_out.append(LeftOut(path=shown, reason="its name is not valid Unicode; rename it"))
            continue
        try:
            stat = os.stat(f"{folder}/{path}")  # noqa: PTH116 (a Path would triple the time)
            stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
            known_stamp, digest = known.get(path, ("", ""))
            if known_stamp != stamp:
                digest = digest_of((folder / path).read_bytes())
                if stat.st_mtime_ns < settled:
                    learned[path] = [stamp, digest]
            digests[path] = digest
        except OSError as error:
            left_out.append(LeftOut(path=path, reason=f"cannot be read: {error.strerror}"))
    if learned:
        write_text(memo, json.dumps(known | learned))
    return digests, left_out


def digest_file(what: str, file: Path, workspace: Workspace) -> str:
    digests, unreadable = digest_files(file.parent, [file.name], workspace)
    if unreadable:
        raise LeaflabError(f"{what}: {file} {unreadable[0].reason}")
    return digests[file.name]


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
