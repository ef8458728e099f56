"""Files: named by their content, found in users' folders, and never left half written."""

import hashlib
import itertools
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leaflab.core.errors import LeaflabError

_JUNK = frozenset(
    {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin"}
    | {"system volume information", "__pycache__"}
)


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


def write_copy(target: Path, content: bytes) -> Path:
    """Under that name, with a number added if it is taken."""
    names = (target.with_stem(target.stem + f"-{n}" * (n > 1)) for n in itertools.count(1))
    write_bytes(free := next(name for name in names if not name.exists()), content)
    return free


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


@contextmanager
def own_output(*targets: Path) -> Iterator[None]:
    """Guards a command's outputs, each a file or a folder, which the block then writes.

    It refuses before any work where they hold a file that leaflab did not write, or that was
    edited since. A list of digests in the user's cache tells, so outputs need no mark of their own.
    """
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    ledger = Path(cache, "leaflab", "written.txt")
    written = set(ledger.read_bytes().split()) if os.access(ledger, os.R_OK) else set()
    for file in _files_in(targets):
        if file.stat().st_size and _entry(file) not in written:
            raise LeaflabError(
                f"{file} is already there, and is not as leaflab wrote it; "
                "choose another output, or move it away"
            )
    try:
        yield
    finally:
        with suppress(OSError):  # without a cache, a second call is refused and nothing is lost
            entries = set(map(_entry, _files_in(targets))) - written
            ledger.parent.mkdir(parents=True, exist_ok=True)
            with ledger.open("ab") as lines:
                lines.write(b"".join(entry + b"\n" for entry in entries))


def _files_in(targets: tuple[Path, ...]) -> Iterator[Path]:
    for target in targets:
        files = [target / name for name in walk_files(target)] if target.is_dir() else [target]
        yield from filter(Path.is_file, files)


def _entry(file: Path) -> bytes:
    """With the path, since a model or a photo that was copied to an output is still the user's."""
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").digest()
    return digest_of(os.fsencode(file.resolve()) + digest).encode()
