"""The model file's format: an ONNX graph, and this record as JSON among its metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from leaflab.core.errors import LeaflabError

FORMAT_VERSION = 2
METADATA_KEY, LEARNED_FROM_KEY = "leaflab", "leaflab.learned_from"
FAILED_GATES_KEY = "failed_gates"  # added at registration: a reason on each line

# The graph's names. Each task's logits are one more output, named after the task.
PIXELS = "pixels"  # uint8 (photos, height, width, 3)
STRANGENESS = "strangeness"  # (photos,): how far the photo lies from the training photos
HEAT_MAPS = "heat_maps"  # (photos, classes, rows, columns)
KIND = "kind"  # (photos, kinds): the largest is the photo's kind; not in version 1
REASONS = "reasons"  # (photos, reasons): the largest is why it is strange; not in version 1


@dataclass(frozen=True)
class Kind:
    """A kind of photo that the model knows, and how its answers for that kind are judged."""

    name: str  # "lab", for a leaf on a plain ground, or "field"; "any" in version 1
    temperatures: dict[str, float]  # for each task that has one
    unsure_below: float  # confidence
    unknown_above: float  # strangeness
    unsure_above: float | None = None  # strangeness
    shortlist_above: float | None = None  # probability


@dataclass(frozen=True)
class ModelInfo:
    """A dataclass, since importing pydantic would slow the start of `leaflab predict`."""

    model: str
    dataset: str
    synthetic: bool
    classes: list[str]
    healthy: list[str]
    grades: list[str]  # from none to worst; empty where the model has no severity
    lowest_diseased_grade: int  # 1 unless some diseased training photo has grade 0
    photo_size: int  # the argument of load_photo
    height: int  # the arguments of to_network_input
    width: int
    kinds: list[Kind]
    crop: str | None = None
    severity_unit: str = "grade"
    severity_limits: list[float] = field(default_factory=list)  # as Severity.limits
    lesions: bool = False
    weights: str | None = None  # a digest that a model and its int8 copy share
    learned_from: tuple[str, ...] = field(default=(), repr=False)  # digests and looks of photos
    format_version: int = FORMAT_VERSION

    def to_json(self) -> dict[str, Any]:
        """All but `learned_from`, which is long and which no answer needs."""
        fields = asdict(replace(self, learned_from=()))
        return {name: value for name, value in fields.items() if name != "learned_from"}

    def to_metadata(self) -> dict[str, str]:
        learned = json.dumps(self.learned_from)
        return {METADATA_KEY: json.dumps(self.to_json()), LEARNED_FROM_KEY: learned}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: Path) -> ModelInfo:
        try:
            fields = json.loads(metadata[METADATA_KEY])
            if fields["format_version"] > FORMAT_VERSION:
                raise LeaflabError(f"{source} comes from a newer leaflab; upgrade to open it")
            if fields["format_version"] == 1:
                shared = ("temperatures", "unsure_below", "unknown_above")
                fields["kinds"] = [{"name": "any"} | {name: fields.pop(name) for name in shared}]
            fields["kinds"] = [Kind(**kind) for kind in fields["kinds"]]
            return cls(
                **fields, learned_from=tuple(json.loads(metadata.get(LEARNED_FROM_KEY, "[]")))
            )
        except KeyError, TypeError, ValueError:
            raise LeaflabError(f"{source} is not a model that leaflab exported") from None
