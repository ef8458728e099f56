"""Saving the latest corrections when git sets their table back, as `dvc exp apply` does."""

import os
from dataclasses import dataclass
from pathlib import Path

from leaflab.core.files import digest_of, write_bytes, write_copy


@dataclass(frozen=True)
class TableHistory:
    """The cache holds the table as leaflab last saw it, and a digest of each state before."""

    file: Path
    cache: Path

    @property
    def _folder(self) -> Path:
        return self.cache / "corrections" / digest_of(os.fsencode(self.file))

    def _content(self) -> bytes:
        return self.file.read_bytes() if self.file.is_file() else b""

    def _mark(self, content: bytes) -> Path:
        return self._folder / digest_of(content.replace(b"\r\n", b"\n"))  # git may change these

    def note(self) -> None:
        write_bytes(self._folder / "last", content := self._content())
        self._mark(content).touch()

    def keep_what_was_lost(self) -> None:
        last, content = self._folder / "last", self._content()
        lost = last.read_bytes() if last.exists() else b""
        went_back = not content or self._mark(content).exists()
        if lost and went_back and self._mark(lost) != self._mark(content):
            kept = write_copy(self.file.with_stem(f"{self.file.stem}-later"), lost)
            print(
                f"{self.file.name} has gone back to an earlier state, as after `dvc exp apply`. "
                f"The later one is kept as {kept.name}; rename it to go on from there."
            )
        self.note()
