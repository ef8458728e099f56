"""An evaluated model as the register stage finds it, and the receipt that spares a second visit."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leaflab.core.files import digest_of
from leaflab.core.records import Dataset, Record
from leaflab.core.workspace import Workspace
from leaflab.tracking.marks import mark_models
from leaflab.tracking.stage import failed_gates
from leaflab.training.stage import TrainingSummary


@dataclass(frozen=True)
class Submission:
    dataset: Dataset
    training: TrainingSummary
    metrics: dict[str, Any]
    failures: list[str]
    digests: dict[str, str]  # of the files that say what was trained, on what, and how it did
    study: str | None  # "<study>/<row>/<variant>" for a row of a study, which is never promoted

    @classmethod
    def judge(cls, workspace: Workspace, thresholds: dict[str, float]) -> Submission:
        """Applies the gates, and marks the model's files if it fails them."""
        metrics = json.loads((workspace.results / "metrics.json").read_bytes())
        failures = failed_gates(metrics, thresholds)
        files = {
            "data": workspace.data / "listing.jsonl",
            "split": workspace.data / "split.jsonl",
            "report": workspace.data / "report-page.html",
            "weights": workspace.results / "weights.safetensors",
        }
        digests = {name: digest_of(file.read_bytes()) for name, file in files.items()}
        return cls(
            Dataset.load(workspace.data / "dataset.json"),
            TrainingSummary.load(workspace.results / "training.json"),
            metrics,
            failures,
            digests | {"files": key_of(digests["weights"], mark_models(workspace, failures))},
            os.environ.get("LEAFLAB_STUDY"),
        )

    @property
    def name(self) -> str:
        """Of the experiment and the registered model; it must fit in models:/<name>@champion."""
        return re.sub(r"[^\w .,()+-]", "-", self.dataset.name)

    @property
    def key(self) -> str:
        """Another export, other photos or other figures make another run: none is overwritten."""
        figures = {name: value for name, value in self.metrics.items() if name != "latency_ms"}
        found = (self.digests[name] for name in ("files", "data", "split"))
        return key_of(self.training.training_id, *found, figures)


def key_of(*values: object) -> str:
    return digest_of(json.dumps(values, sort_keys=True).encode())


class Receipt(Record):
    run_id: str
    standing: str  # what the store holds, in words
    stamps: dict[str, tuple[int, int] | None] = {}  # of the store's files, by path

    @classmethod
    def find(cls, submission: Submission, database: Path, cache: Path) -> Receipt | None:
        """The last one for this submission, if nothing has touched the store since."""
        try:
            receipt = cls.load(_receipt_file(submission, database, cache))
        except FileNotFoundError, ValueError:
            return None
        untouched = all(_stamp(Path(path)) == stamp for path, stamp in receipt.stamps.items())
        return receipt if untouched else None

    def keep(self, submission: Submission, database: Path, cache: Path, *files: Path) -> None:
        stamps = {str(file): _stamp(file) for file in (database, *files)}
        self.model_copy(update={"stamps": stamps}).save(_receipt_file(submission, database, cache))


def _receipt_file(submission: Submission, database: Path, cache: Path) -> Path:
    return cache / "registered" / f"{key_of(repr(submission), str(database))}.json"


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
