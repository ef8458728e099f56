"""The answer for one photo, and how it follows from the network's outputs.

The phone page has the same rule in JavaScript, and a test holds the two to one table.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from leaflab.core.lesions import MOST_ON_HEALTHY, LesionMap, Measure, grade_evidence, measure
from leaflab.core.pixels import Pixels
from leaflab.inference.leaves import Box
from leaflab.inference.model_info import KIND, REASONS, STRANGENESS, ModelInfo
from leaflab.tasks.disease import TASK as DISEASE
from leaflab.tasks.lesions import TASK as LESIONS
from leaflab.tasks.severity import TASK as SEVERITY
from leaflab.tasks.task import Floats, tasks_of

Status = Literal["ok", "unsure", "unknown", "error"]
Reason = Literal["no_leaf", "other_crop", "blurred", "dark", "unfamiliar", "cut_off"]
ALL_REASONS: tuple[Reason, ...] = get_args(Reason)[:-1]  # those that the graph chooses among

COLUMN_TYPES: dict[str, type] = {
    **{"path": str, "status": str, "disease": str, "confidence": float, "severity": str},
    **{"error": str, "reason": str, "shortlist": str, "severity_confidence": float},
    **{"lesion_share": float, "lesions": int, "leaf": int},
}


@dataclass(frozen=True)
class Prediction:
    status: Status
    path: str | None = None  # None for bytes and pixels
    disease: str | None = None  # the best guess, whatever the status
    confidence: float | None = None
    severity: str | None = None  # one of ModelInfo.grades
    error: str | None = None
    reason: Reason | None = None  # why it is `unknown`, or has no lesion share
    shortlist: tuple[str, ...] = ()  # the best guess, then others that it may well be
    severity_confidence: float | None = None
    lesion_share: float | None = None  # of the leaf's area
    lesions: int | None = None
    leaf: int | None = None  # from 1 in reading order, where a photo shows several
    box: Box | None = None  # where that leaf lies
    kind: str | None = None  # the name of one of ModelInfo.kinds
    strangeness: float | None = None
    # For each task, in the order of its names; the largest is the answer.
    probabilities: dict[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    # Each head's own choice, before another task's answer overrules it.
    head_answers: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    # On request: the upright photo, and a coarse grid from 0 to 1 that covers it.
    pixels: Pixels | None = field(default=None, repr=False, compare=False)
    heat_map: Floats | None = field(default=None, repr=False, compare=False)
    lesion_map: LesionMap | None = field(default=None, repr=False, compare=False)  # of `pixels`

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


def decide(outputs: Mapping[str, Floats], info: ModelInfo, cut_off: bool = False) -> Prediction:
    """`outputs` are the graph's for one photo; `cut_off` says that it shows part of a leaf."""
    kind = info.kinds[outputs[KIND].argmax() if KIND in outputs else 0]
    probabilities: dict[str, Floats] = {}
    fields: dict[str, Any] = {}
    found, heads = Measure(), [task for task in tasks_of(info) if not task.per_pixel]
    if info.lesions:
        found = Measure(fault="cut_off") if cut_off else measure(outputs[LESIONS.name])
    for task in heads:
        logits = outputs[task.name] / kind.temperatures.get(task.name, 1)
        if task is SEVERITY and found.share is not None and info.severity_limits:
            logits = logits + grade_evidence(found.share, info.severity_limits)
        probabilities[task.name] = task.decode(logits, fields, info)
        fields |= task.fields(probabilities[task.name], info)
    fields["head_answers"] = {task.name: int(outputs[task.name].argmax()) for task in heads}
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
    answer = Prediction(
        status, kind=kind.name, strangeness=strangeness, probabilities=probabilities, **fields
    )
    return _measured(answer, found, info) if info.lesions and answer.reason != "no_leaf" else answer


def _measured(answer: Prediction, found: Measure, info: ModelInfo) -> Prediction:
    """An answer that the lesion map contradicts is not `ok`."""
    spotted = answer.disease in info.healthy and (found.share or 0) > MOST_ON_HEALTHY
    doubted = answer.status == "ok" and (spotted or found.fault == "no_leaf")
    return replace(
        answer,
        status="unsure" if doubted else answer.status,
        reason=answer.reason or found.fault,
        lesion_share=found.share,
        lesions=found.lesions,
    )
