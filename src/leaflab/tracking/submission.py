"""One trained and evaluated model, as the register stage finds it on disk."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leaflab.core.files import digest_of
from leaflab.core.records import Dataset, Record
from leaflab.core.workspace import Workspace
from leaflab.tracking.stage import failed_gates
from leaflab.training.stage import TrainingSummary


@dataclass(frozen=True)
class Submission:
    dataset: Dataset
    training: TrainingSummary
    metrics: dict[str, Any]
    thresholds: dict[str, float]
    digests: dict[str, str]  # of the files that say what was trained, on what, and how it did

    @classmethod
    def load(cls, workspace: Workspace, thresholds: dict[str, float]) -> "Submission":
        files: dict[str, Path] = {
            "data": workspace.data / "listing.jsonl",
            "split": workspace.data / "split.jsonl",
            "weights": workspace.results / "weights.safetensors",
            "onnx": workspace.results / "model.onnx",
            "report": workspace.results / "report.html",
        }
        return cls(
            Dataset.load(workspace.data / "dataset.json"),
            TrainingSummary.load(workspace.results / "training.json"),
            json.loads((workspace.results / "metrics.json").read_bytes()),
            thresholds,
            {name: digest_of(file.read_bytes()) for name, file in files.items()},
        )

    @property
    def name(self) -> str:
        """Of the experiment and the registered model; it must fit in models:/<name>@champion."""
        return re.sub(r"[^\w .,()+-]", "-", self.dataset.name)

    @property
    def failures(self) -> list[str]:
        return failed_gates(self.metrics, self.thresholds)


class Receipt(Record):
    message: str
    stamps: dict[str, tuple[int, int] | None]  # of the store's files, by path


@dataclass(frozen=True)
class Receipts:
    file: Path

    @classmethod
    def of(cls, submission: Submission, database: Path, cache: Path) -> "Receipts":
        key = digest_of(repr((submission, database)).encode())
        return cls(cache / "registered" / f"{key}.json")

    def standing_message(self) -> str | None:
        if not self.file.exists():
            return None
        receipt = Receipt.load(self.file)
        untouched = all(_stamp(Path(path)) == stamp for path, stamp in receipt.stamps.items())
        return receipt.message if untouched else None

    def keep(self, message: str, *files: Path) -> None:
        Receipt(message=message, stamps={str(file): _stamp(file) for file in files}).save(self.file)


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
