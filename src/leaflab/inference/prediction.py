"""The answer for one photo, and how it follows from the network's outputs.

The phone page has the same rule in JavaScript, and a test holds the two to one table.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from leaflab.core.pixels import Pixels
from leaflab.inference.model_info import KIND, REASONS, STRANGENESS, ModelInfo
from leaflab.tasks.disease import TASK as DISEASE
from leaflab.tasks.task import Floats, tasks_of

Status = Literal["ok", "unsure", "unknown", "error"]
Reason = Literal["no_leaf", "other_crop", "blurred", "dark", "unfamiliar"]
ALL_REASONS: tuple[Reason, ...] = get_args(Reason)

COLUMN_TYPES: dict[str, type] = {
    **{"path": str, "status": str, "disease": str, "confidence": float, "severity": str},
    **{"error": str, "reason": str, "shortlist": str, "severity_confidence": float},
    **{"lesion_share": float, "lesions": int},
}


@dataclass(frozen=True)
class Prediction:
    status: Status
    path: str | None = None  # None for bytes and pixels
    disease: str | None = None  # the best guess, whatever the status
    confidence: float | None = None
    severity: str | None = None  # one of ModelInfo.grades
    error: str | None = None
    reason: Reason | None = None  # why it is `unknown`
    shortlist: tuple[str, ...] = ()  # the best guess, then others that it may well be
    severity_confidence: float | None = None
    lesion_share: float | None = None  # of the leaf's area
    lesions: int | None = None
    kind: str | None = None  # the name of one of ModelInfo.kinds
    strangeness: float | None = None
    # For each task, in the order of its names; the largest is the answer.
    probabilities: dict[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    # Each head's own choice, before another task's answer overrules it.
    head_answers: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    # On request: the upright photo, and a coarse grid from 0 to 1 that covers it.
    pixels: Pixels | None = field(default=None, repr=False, compare=False)
    heat_map: Floats | None = field(default=None, repr=False, compare=False)

    def to_json(self, info: ModelInfo) -> dict[str, Any]:
        return {column: getattr(self, column) for column in columns(info)}

    def to_row(self, info: ModelInfo) -> dict[str, Any]:
        return flat(self.to_json(info))


def flat(answer: Mapping[str, Any]) -> dict[str, Any]:
    """One value in each cell, for a table."""
    return {k: ("; ".join(v) or None) if isinstance(v, tuple) else v for k, v in answer.items()}


def columns(info: ModelInfo) -> list[str]:
    """Version 1 files keep the columns that they always had, which end at `error`."""
    names = list(COLUMN_TYPES)
    absent = [] if info.grades else ["severity", "severity_confidence"]
    absent += [] if info.lesions else ["lesion_share", "lesions"]
    absent += names[names.index("error") + 1 :] if info.format_version == 1 else []
    return [name for name in names if name not in absent]


def decide(outputs: Mapping[str, Floats], info: ModelInfo) -> Prediction:
    """`outputs` are the graph's for one photo."""
    kind = info.kinds[outputs[KIND].argmax() if KIND in outputs else 0]
    probabilities: dict[str, Floats] = {}
    fields: dict[str, Any] = {}
    for task in tasks_of(info):
        logits = outputs[task.name] / kind.temperatures.get(task.name, 1)
        probabilities[task.name] = task.decode(logits, fields, info)
        fields |= task.fields(probabilities[task.name], info)
    heads = [task.name for task in tasks_of(info) if not task.per_pixel]
    fields["head_answers"] = {name: int(outputs[name].argmax()) for name in heads}
    if kind.shortlist_above is not None:
        chances = probabilities[DISEASE.name]
        count = max(1, (chances >= kind.shortlist_above).sum())
        order = (-chances).argsort(kind="stable")
        fields["shortlist"] = tuple(info.classes[index] for index in order[:count])

    strangeness = float(outputs[STRANGENESS])
    status: Status = "unknown"
    if strangeness <= kind.unknown_above:
        usual = kind.unsure_above is None or strangeness <= kind.unsure_above
        status = "ok" if usual and fields["confidence"] >= kind.unsure_below else "unsure"
    elif REASONS in outputs:
        fields["reason"] = ALL_REASONS[outputs[REASONS].argmax()]
    return Prediction(
        status, kind=kind.name, strangeness=strangeness, probabilities=probabilities, **fields
    )
