"""Unpacking a zip so that it stays in its folder, and is there whole or not at all."""

import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, is_junk, walk_files, write_text
from leaflab.core.workspace import Workspace

_ILLEGAL_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]')
_DEVICE_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST_PATH = 130  # Windows allows 259 characters; the rest is for the project and its cache


class BrokenArchive(LeaflabError):
    """The zip is cut off, damaged or no zip at all."""


@contextmanager
def building(target: Path) -> Iterator[Path | None]:
    """Yield an empty folder that becomes `target`, or None where that is there and whole."""
    sizes = target.with_name(f".{target.name}.sizes")
    if _is_whole(target, sizes):
        yield None
        return
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if _is_whole(target, sizes):  # another process has made it
            yield None
            return
        scratch = target.with_name(f".partial-{target.name}")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            shutil.rmtree(target, ignore_errors=True)
            made = {file: (scratch / file).stat().st_size for file in walk_files(scratch)}
            write_text(sizes, json.dumps(made))
            scratch.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _is_whole(folder: Path, sizes: Path) -> bool:
    """A power cut or a cleaner can leave the files of a finished folder short or missing."""
    try:
        made = json.loads(sizes.read_bytes())
        found = (os.stat(f"{folder}/{file}").st_size for file in made)  # noqa: PTH116 (faster)
        return folder.is_dir() and list(found) == list(made.values())
    except OSError, ValueError:
        return False


def unpacked(archive: Path, workspace: Workspace, below: str = "") -> Path:
    """The folder in the cache that holds a user's zip, unpacked once for each content.

    A folder that holds all of it is left off, so a zipped folder gives the folder's own paths.
    They start with `below`.
    """
    with _opened(archive) as zipped:
        entries = zipped.infolist()
        index = repr((below, [(entry.filename, entry.file_size, entry.CRC) for entry in entries]))
    paths = [
        path for entry in entries if not _is_folder(entry) and (path := _inner(archive, entry))
    ]
    wrapped = len({path.parts[0] for path in paths}) == 1 and len(paths[0].parts) > 1
    top = paths[0].parts[0] if wrapped else ""

    def place(path: PurePosixPath) -> PurePosixPath | None:
        return below / path.relative_to(top) if path.is_relative_to(top) else None

    target = workspace.cache / "archives" / digest_of(index.encode())[:16]
    with building(target) as scratch:
        if scratch:
            unzip(archive, scratch, place, windows_names=os.name == "nt")
    return target


def unzip(
    archive: Path,
    folder: Path,
    place: Callable[[PurePosixPath], PurePosixPath | None] = lambda path: path,
    windows_names: bool = True,
) -> None:
    """Write each file to where `place` says, if anywhere. Links become plain files."""
    from tqdm import tqdm

    with _opened(archive) as zipped:
        wanted = [
            (place(path), entry) for entry in zipped.infolist() if (path := _inner(archive, entry))
        ]
        files = sorted(((path, entry) for path, entry in wanted if path), key=lambda file: file[0])
        needed = sum(entry.file_size for _, entry in files)
        if needed > shutil.disk_usage(folder).free:
            raise LeaflabError(f"{archive} unpacks to {needed / 1e9:.1f} GB; the disk has less")
        taken: set[str] = set()
        for path, entry in tqdm(files, f"unpacking {archive.name}", unit="file", delay=2):
            usable = _for_windows(path) if windows_names else path
            if _is_folder(entry):  # an empty one may be a class that lacks its photos
                (folder / usable).mkdir(parents=True, exist_ok=True)
                continue
            target = folder / _unused(usable, taken)
            target.parent.mkdir(parents=True, exist_ok=True)
            with zipped.open(entry) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)


@contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    by_hand = "unpack it yourself and give the folder"
    try:
        with zipfile.ZipFile(archive, metadata_encoding="utf-8") as zipped:
            yield zipped
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BrokenArchive(f"{archive} is cut off, damaged or not a zip ({error})") from None
    except UnicodeDecodeError:
        raise LeaflabError(f"{archive} has names that are not UTF-8; {by_hand}") from None
    except RuntimeError:  # zipfile's error for both
        raise LeaflabError(f"{archive} has a password or a rare compression; {by_hand}") from None


def _inner(archive: Path, entry: zipfile.ZipInfo) -> PurePosixPath | None:
    name = entry.filename.replace("\\", "/")  # as PowerShell writes them
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", name):
        raise LeaflabError(f"{archive} holds '{name}', which lies outside its folder")
    return None if not path.parts or any(map(is_junk, path.parts)) else path


def _is_folder(entry: zipfile.ZipInfo) -> bool:
    return entry.filename.endswith(("/", "\\"))


def _for_windows(path: PurePosixPath) -> PurePosixPath:
    parts = [_ILLEGAL_ON_WINDOWS.sub("_", part).rstrip(" .") or "_" for part in path.parts]
    path = PurePosixPath(*(f"_{p}" if _DEVICE_ON_WINDOWS.fullmatch(p) else p for p in parts))
    mark = "~" + digest_of(path.name.encode())[:6]
    excess = len(str(path)) - _LONGEST_PATH
    if excess <= 0 or len(path.stem) <= len(mark):
        return path
    return path.with_stem(path.stem[: -excess - len(mark)] + mark)


def _unused(path: PurePosixPath, taken: set[str]) -> PurePosixPath:
    """Number names that differ only in case, which Windows and macOS would overwrite."""
    candidate, number = path, 1
    while str(candidate).casefold() in taken:
        number += 1
        candidate = path.with_stem(f"{path.stem}~{number}")
    taken.add(str(candidate).casefold())
    return candidate
