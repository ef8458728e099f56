"""Where a run reads and writes."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    """`root` is the real project, even when DVC runs the stage in a temporary copy of it."""

    root: Path
    data: Path = Path("data")
    results: Path = Path("results")

    @classmethod
    def current(cls) -> "Workspace":
        return cls(Path(os.environ.get("DVC_ROOT", ".")).resolve())

    @property
    def cache(self) -> Path:
        """Downloads, pixels, masks and checkpoints, shared by data sets and experiments."""
        return self.resolve(os.environ.get("LEAFLAB_CACHE", ".cache"))

    def resolve(self, typed_path: str) -> Path:
        """A path from the settings, which is relative to the real project."""
        return (self.root / Path(typed_path).expanduser()).resolve()
