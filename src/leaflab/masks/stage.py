"""The segment stage's settings, the weights that it uses and its verdicts."""

from pathlib import Path
from typing import Any, Literal, Self

from leaflab.core.records import Record
from leaflab.core.settings import Params, Section

LOCATION = "u2net"  # the key of the weights' file in data/locations.json
TRUSTED = "trusted"


class SegmentSettings(Section):
    network: Literal["u2netp", "u2net"]

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("segment"), "segment")


class MaskWeights(Record):
    """The one row of data/mask-weights.jsonl, which is empty where no network is needed."""

    network: str
    digest: str


def read_state_dict(file: Path) -> dict[str, Any]:
    import torch

    with file.open("rb") as content:
        try:
            return dict(torch.load(content, map_location="cpu", weights_only=True))
        except Exception as error:  # unpickling a damaged file can raise nearly anything
            raise ValueError(f"{file.name} is cut off, damaged or holds no weights") from error


class MaskVerdict(Record):
    digest: str  # the photo's
    verdict: str  # TRUSTED, or why the mask is held back
