"""The studies' stages. Each runs the project's own stages with other settings and folders."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leaflab.core.errors import LeaflabError, plain_errors
from leaflab.core.workspace import Workspace
from leaflab.studies.plan import Plan

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]


@dataclass(frozen=True)
class StudyFolder:
    name: str

    @property
    def path(self) -> Path:
        return PROJECT / "studies" / self.name

    @property
    def shared(self) -> Workspace:
        """Of the stages that run once for all rows."""
        return Workspace(PROJECT, self.path / "data", self.path / "data")

    def plan(self) -> Plan:
        return Plan.load(self.path / "plan.json")

    def results(self, step: str, row: str, seed: int) -> Path:
        return self.path / step / row / f"seed-{seed}"

    @contextmanager
    def row_workspace(self, results: Path) -> Iterator[Workspace]:
        """With a copy of the shared tables, since a row has composites of its own."""
        with tempfile.TemporaryDirectory() as data:
            shutil.copytree(self.shared.data, data, dirs_exist_ok=True)
            yield Workspace(PROJECT, Path(data), results)


def main(run: Callable[..., None]) -> None:
    """The arguments are the study and, for a row's stage, the row."""
    with plain_errors():
        if Path(os.environ.get("DVC_ROOT", HERE)).resolve() != HERE:
            raise LeaflabError(
                "a study can't run with --temp or --queue: its results would be lost"
            )
        run(StudyFolder(sys.argv[1]), *sys.argv[2:])
