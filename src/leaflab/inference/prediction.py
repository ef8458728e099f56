"""The answer for one photo, and how it follows from the network's outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from leaflab.core.pixels import Pixels
from leaflab.inference.model_info import STRANGENESS, ModelInfo

Floats = NDArray[np.floating[Any]]
Status = Literal["ok", "unsure", "unknown", "error"]


@dataclass(frozen=True)
class Prediction:
    status: Status
    path: str | None = None  # None for bytes and pixels
    disease: str | None = None  # the best guess, whatever the status
    confidence: float | None = None
    severity: str | None = None  # one of ModelInfo.grades
    error: str | None = None
    strangeness: float | None = None
    # For each task, in the order of ModelInfo.classes or .grades; the largest is the answer.
    probabilities: dict[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    # On request: the upright photo, and a coarse grid from 0 to 1 that covers it.
    pixels: Pixels | None = field(default=None, repr=False, compare=False)
    heat_map: Floats | None = field(default=None, repr=False, compare=False)

    def to_row(self, info: ModelInfo) -> dict[str, Any]:
        return {column: getattr(self, column) for column in columns(info)}


def columns(info: ModelInfo) -> list[str]:
    return ["path", "status", "disease", "confidence", *["severity"] * bool(info.grades), "error"]


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    probabilities: Floats = weights / weights.sum(-1, keepdims=True)
    return probabilities


def decide(outputs: Mapping[str, Floats], info: ModelInfo) -> Prediction:
    """`outputs` are the graph's for one photo."""
    logits = {task: outputs[task] / info.temperatures[task] for task in info.tasks}
    probabilities = {"disease": softmax(logits["disease"])}
    disease = info.classes[probabilities["disease"].argmax()]
    confidence = float(probabilities["disease"].max())
    severity = None
    if info.grades:
        # The disease decides: where healthy photos have no grade, that head never saw one.
        grades = np.arange(len(info.grades))
        possible = grades == 0 if disease in info.healthy else grades >= info.lowest_diseased_grade
        probabilities["severity"] = softmax(np.where(possible, logits["severity"], -np.inf))
        severity = info.grades[probabilities["severity"].argmax()]
    strangeness = float(outputs[STRANGENESS])
    status: Status = "unknown"
    if strangeness <= info.unknown_above:
        status = "ok" if confidence >= info.unsure_below else "unsure"
    return Prediction(
        status,
        disease=disease,
        confidence=confidence,
        severity=severity,
        strangeness=strangeness,
        probabilities=probabilities,
    )
