"""The model file's format: an ONNX graph, and this record as JSON among its metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from leaflab.core.errors import LeaflabError

FORMAT_VERSION = 1
METADATA_KEY = "leaflab"

# The graph's names. Each task's logits are one more output, named after the task.
PIXELS = "pixels"  # uint8 (photos, height, width, 3)
STRANGENESS = "strangeness"  # (photos,): how far the features lie from the training photos'
HEAT_MAPS = "heat_maps"  # (photos, classes, rows, columns)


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
    temperatures: dict[str, float]  # for each task
    unsure_below: float  # confidence
    unknown_above: float  # strangeness
    format_version: int = FORMAT_VERSION

    @property
    def tasks(self) -> list[str]:
        return list(self.temperatures)

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps(asdict(self))}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: Path) -> "ModelInfo":
        try:
            fields = json.loads(metadata[METADATA_KEY])
            if fields["format_version"] > FORMAT_VERSION:
                raise LeaflabError(f"{source} comes from a newer leaflab; upgrade to open it")
            return cls(**fields)
        except (KeyError, TypeError, ValueError):
            raise LeaflabError(f"{source} is not a model that leaflab exported") from None
