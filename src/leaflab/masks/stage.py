"""The segment stage's settings, the weights that it uses and its verdicts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from leaflab.core.records import AuditedPhoto, Record
from leaflab.core.settings import Params, Section

LOCATION = "u2net"  # the key of the weights' file in data/locations.json
TRUSTED = "trusted"
NOT_PLAIN = "not on a plain ground"
# Composites take the place of real photos in training, so they help only where few are real scenes.
_LEAST_OF_UNMARKED, _LEAST_OF_ALL = 0.5, 0.2


class SegmentSettings(Section):
    network: Literal["u2netp", "u2net"]
    photos: Literal["plain", "all"] = "plain"

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("segment"), "segment")

    def to_cut_out(self, photos: Sequence[AuditedPhoto]) -> list[AuditedPhoto]:
        unmarked = [photo for photo in photos if not photo.field]
        if self.photos == "all":
            return unmarked
        plain = [photo for photo in unmarked if photo.plain]
        needed = max(_LEAST_OF_UNMARKED * len(unmarked), _LEAST_OF_ALL * len(photos))
        return plain if len(plain) >= needed else []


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
