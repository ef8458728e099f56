"""Where a run reads and writes."""

import os
from dataclasses import dataclass
from pathlib import Path

from leaflab.core.files import digest_of, write_bytes, write_copy

# Beside the stage's own dvc.yaml, so that a queued experiment builds the network that was queued.
OWN_NETWORKS = Path("networks")
SPLIT_NOTE = ".split.digest"  # of results/split.csv as it was written


@dataclass(frozen=True)
class Workspace:
    """`root` is the real project, even when DVC runs the stage in a temporary copy of it."""

    root: Path
    data: Path = Path("data")
    results: Path = Path("results")

    @classmethod
    def current(cls) -> Workspace:
        return cls(Path(os.environ.get("DVC_ROOT", ".")).resolve())

    @property
    def cache(self) -> Path:
        """Downloads, pixels, masks and checkpoints, shared by data sets and experiments."""
        return self.resolve(os.environ.get("LEAFLAB_CACHE", ".cache"))

    def resolve(self, typed_path: str) -> Path:
        """A path from the settings, which is relative to the real project."""
        return (self.root / Path(typed_path).expanduser()).resolve()

    def hand_out_split(self) -> None:
        """Copy the split's table to results/split.csv, keeping what a user changed there.

        That file is no DVC output: `dvc exp run` resets those before any stage can look at them.
        """
        self.keep_edited_split()
        table = (self.data / "split-table.csv").read_bytes()
        write_bytes(self.results / "split.csv", table)
        write_bytes(self.results / SPLIT_NOTE, digest_of(table).encode())

    def keep_edited_split(self) -> Path | None:
        """Move an edited results/split.csv to where no stage writes, and say where."""
        file, note = self.results / "split.csv", self.results / SPLIT_NOTE
        if not file.exists():
            return None
        content = file.read_bytes()
        known = [note.read_text()] if note.exists() else []
        if (table := self.data / "split-table.csv").exists():
            known.append(digest_of(table.read_bytes()))
        if digest_of(content) in known:
            return None
        kept = write_copy(self.root / "split-edited.csv", content)
        file.unlink()
        print(f"You edited results/split.csv, which every run writes. It is kept as {kept.name}.")
        return kept
