"""Writing files so that a reader, or a run after a crash, never sees half of one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
