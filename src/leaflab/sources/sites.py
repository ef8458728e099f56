"""The folders or zips in `photos`, each of them a site, and the files that they hold."""

import os
import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.files import is_junk, walk_files
from leaflab.core.names import PhotoFinder, folded, some
from leaflab.core.pixels import PHOTO_KINDS, PHOTO_SUFFIXES
from leaflab.core.records import LeftOut
from leaflab.core.workspace import Workspace
from leaflab.sources.archives import unpacked
from leaflab.sources.folder_names import derived_files
from leaflab.sources.listing import digest_files

SOURCE = "own"
_UNREAD_PICTURES = frozenset(
    {".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".dng", ".raf", ".orf", ".rw2", ".pef"}
    | {".srw", ".raw", ".gif", ".psd", ".jxl", ".jp2", ".mov", ".mp4", ".avi"}
)


def suffix_of(file: str) -> str:
    return posixpath.splitext(file)[1].lower().strip()


@dataclass(frozen=True)
class Site:
    """Its paths are within `folder`. Those of a later site are listed with `prefix` before them."""

    name: str
    prefix: str
    root: Path  # where a listed path starts
    files: Sequence[str]
    digests: dict[str, str]  # of the photos
    unreadable: Sequence[LeftOut]
    derived: dict[str, str]  # files that are no originals, and why
    passed_over: str  # a folder inside that holds lesion masks, with a final slash

    @property
    def source(self) -> str:
        return f"{SOURCE}:{self.name}" if self.prefix else SOURCE

    @property
    def folder(self) -> Path:
        return self.root / self.prefix

    @cached_property
    def originals(self) -> list[str]:
        return [path for path in self.digests if path not in self.derived]

    @cached_property
    def unread_pictures(self) -> list[str]:
        return [file for file in self.files if suffix_of(file) in _UNREAD_PICTURES]

    @cached_property
    def _finder(self) -> PhotoFinder:
        return PhotoFinder([*self.digests, *self.unread_pictures])

    def find(self, written: str, beside: str = "") -> list[str]:
        """The files that a row fits. Those `beside` its table come first, and then originals."""
        found = self._finder.find(written) if written else []
        if beside and (near := self._finder.find(f"{beside}/{written}")):
            found = [path for path in near if path.startswith(f"{beside}/")] or found
        photos = [path for path in found if path in self.digests]
        return [path for path in photos if path not in self.derived] or photos or found

    def is_named(self, written: str, site: str) -> bool:
        """Whether a row says that it is about this site, in its path or its site column."""
        in_path = f"/{folded(self.name)}/" in "/" + folded(written).replace("\\", "/")
        return in_path or folded(site) == folded(self.name)

    def hollow_folders(self) -> set[str]:
        """Folders that are empty, or whose only pictures are of a kind that can't be read."""
        filled = _folders_above(self.files)
        hollow = _folders_above(self.unread_pictures) - _folders_above(self.digests)
        for folder in filled:
            with os.scandir(self.folder / folder) as entries:
                inner = [e.name for e in entries if not is_junk(e.name) and _is_folder(e)]
            hollow |= {posixpath.join(folder, name) for name in inner} - filled
        return {folder for folder in hollow if not self.passed_over.startswith(f"{folder}/")}

    def why_not_a_photo(self, file: str) -> str:
        if suffix_of(file) in _UNREAD_PICTURES:
            return f"{suffix_of(file)} files are not read; export them as JPEG or TIFF"
        return self.derived.get(file, f"not named as a {PHOTO_KINDS} photo")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _folders_above(files: Collection[str]) -> set[str]:
    folders = {""}
    for folder in {posixpath.dirname(file) for file in files}:
        while folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    return folders


def open_sites(
    places: Sequence[Path], workspace: Workspace, passed_over: Path | None = None
) -> list[Site]:
    """The first keeps its own paths, so that adding a site changes nothing about earlier ones."""
    places = [place.resolve() for place in places]
    if absent := [place for place in places if not place.exists()]:
        raise LeaflabError(f"photos: {some(absent)} does not exist")
    sites: list[Site] = []
    taken: set[str] = set()
    for number, place in enumerate(places):
        for earlier in places[:number]:
            if place.is_dir() and (place.is_relative_to(earlier) or earlier.is_relative_to(place)):
                raise LeaflabError(f"photos: {place} and {earlier} overlap; give only one of them")
        name = _free_name(place, taken)
        prefix = f"{name}/" if sites else ""
        if not place.is_dir():
            root = unpacked(place, workspace, prefix)
        else:
            root = place.parents[prefix.count("/") - 1] if prefix else place
        sites.append(_open_site(name, prefix, root, place, workspace, passed_over))
        taken |= {path.partition("/")[0] for path in (name, *sites[0].files)}
    return sites


def _free_name(place: Path, taken: Collection[str]) -> str:
    """Its own name, with as many folders above as tell it from other sites and their folders."""
    parts = (*place.parts[1:-1], place.name if place.is_dir() else place.stem)
    used = {name.casefold() for name in taken}
    for start in reversed(range(len(parts))):
        if parts[start].casefold() not in used and "/".join(parts[start:]).casefold() not in used:
            return "/".join(parts[start:])
    raise LeaflabError(f"photos: {place} has the name of another site; rename it")


def _open_site(
    name: str, prefix: str, root: Path, place: Path, workspace: Workspace, passed_over: Path | None
) -> Site:
    folder = root / prefix
    files = walk_files(folder) if folder.exists() else []
    start = ""
    if passed_over and passed_over != folder and passed_over.is_relative_to(folder):
        start = f"{passed_over.relative_to(folder).as_posix()}/"
        files = [file for file in files if not file.startswith(start)]
    if not (paths := [file for file in files if suffix_of(file) in PHOTO_SUFFIXES]):
        kinds = sorted({suffix_of(file) for file in files} - {""})
        found = f", only {some(kinds)} files" if kinds else ""
        raise LeaflabError(f"{place} holds no {PHOTO_KINDS} photos{found}")
    digests, unreadable = digest_files(folder, paths, workspace)
    derived = derived_files(folder, set(files), digests)
    return Site(name, prefix, root, files, digests, unreadable, derived, start)
