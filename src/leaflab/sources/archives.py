"""Unpacking a zip so that it stays in its folder, and is there whole or not at all."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, is_junk
from leaflab.core.workspace import Workspace

_ILLEGAL_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]')
_DEVICE_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class BrokenArchive(LeaflabError):
    """The zip is cut off, damaged or no zip at all."""


@contextmanager
def building(target: Path) -> Iterator[Path | None]:
    """Yield an empty folder that becomes `target`, or None once another process has made it."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if target.exists():
            yield None
            return
        scratch = target.with_name(f".partial-{target.name}")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            scratch.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def unpacked(archive: Path, workspace: Workspace) -> Path:
    """The folder in the cache that holds a user's zip, unpacked once for each content."""
    with _opened(archive) as zipped:
        index = repr([(entry.filename, entry.file_size, entry.CRC) for entry in zipped.infolist()])
    target = workspace.cache / "archives" / digest_of(index.encode())
    if not target.exists():
        with building(target) as scratch:
            if scratch:
                unzip(archive, scratch, windows_names=os.name == "nt")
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
            (place(path), entry)
            for entry in zipped.infolist()
            if (path := _inner_path(archive, entry))
        ]
        files = sorted(((path, entry) for path, entry in wanted if path), key=lambda file: file[0])
        needed = sum(entry.file_size for _, entry in files)
        if needed > shutil.disk_usage(folder).free:
            raise LeaflabError(f"{archive} unpacks to {needed / 1e9:.1f} GB; the disk has less")
        taken: set[str] = set()
        for path, entry in tqdm(files, f"unpacking {archive.name}", unit="file", delay=2):
            target = folder / _unused(_for_windows(path) if windows_names else path, taken)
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


def _inner_path(archive: Path, entry: zipfile.ZipInfo) -> PurePosixPath | None:
    name = entry.filename.replace("\\", "/")  # as PowerShell writes them
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", name):
        raise LeaflabError(f"{archive} holds '{name}', which lies outside its folder")
    return None if name.endswith("/") or not path.parts or any(map(is_junk, path.parts)) else path


def _for_windows(path: PurePosixPath) -> PurePosixPath:
    parts = [_ILLEGAL_ON_WINDOWS.sub("_", part).rstrip(" .") or "_" for part in path.parts]
    return PurePosixPath(*(f"_{p}" if _DEVICE_ON_WINDOWS.fullmatch(p) else p for p in parts))


def _unused(path: PurePosixPath, taken: set[str]) -> PurePosixPath:
    """Number names that differ only in case, which Windows and macOS would overwrite."""
    candidate, number = path, 1
    while str(candidate).casefold() in taken:
        number += 1
        candidate = path.with_stem(f"{path.stem}~{number}")
    taken.add(str(candidate).casefold())
    return candidate
