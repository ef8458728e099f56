"""Files: named by their content, found in users' folders, and never left half written."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` once the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(target: Path, content: bytes) -> None:
    with atomic_path(target) as scratch:
        scratch.write_bytes(content)


def write_text(target: Path, text: str) -> None:
    """Write UTF-8 with the line ends as given, so that hashes agree across systems."""
    write_bytes(target, text.encode())


_JUNK = frozenset(
    {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin"}
    | {"system volume information", "__pycache__"}
)


def is_junk(name: str) -> bool:
    """Whether a system or an office program made this file or folder for itself."""
    return name.startswith((".", "~$")) or name.lower() in _JUNK


def walk_files(folder: Path, on_error: Callable[[OSError], None] | None = None) -> list[str]:
    """Every file below `folder` but junk, as sorted relative paths with forward slashes.

    A folder that can't be read raises its error, unless `on_error` takes it.
    """

    def walk(directory: str, prefix: str, above: frozenset[str]) -> Iterator[str]:
        real = os.path.realpath(directory)
        if real in above:  # a link back to a folder that holds it
            return
        try:
            with os.scandir(directory) as scan:
                entries = [entry for entry in scan if not is_junk(entry.name)]
        except OSError as error:
            if not on_error:
                raise
            on_error(error)
            return
        for entry in entries:
            if Path(entry).is_dir() if entry.is_symlink() else entry.is_dir():
                yield from walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            else:
                yield prefix + entry.name

    return sorted(walk(str(folder), "", frozenset(map(str, folder.resolve().parents))))
