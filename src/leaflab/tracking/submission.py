"""One trained and evaluated model, as the register stage finds it on disk."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leaflab.data.digests import digest_of
from leaflab.data.records import Dataset
from leaflab.evaluation.gates import failed_gates
from leaflab.training.summary import TrainingSummary
from leaflab.workspace import Workspace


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
