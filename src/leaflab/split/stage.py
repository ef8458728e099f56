"""The split stage's settings and its summary."""

import math
from typing import Annotated, Literal

from pydantic import Field, field_validator

from leaflab.core.records import LeftOut, Record
from leaflab.core.settings import Section, Seed


def _shares(ratio: str) -> dict[str, float]:
    weights = [float(weight) for weight in ratio.split(":")]
    if len(weights) == 3 and weights[2] == 0:
        weights.pop()
    if len(weights) not in (2, 3) or not all(0 < weight < math.inf for weight in weights):
        raise ValueError(ratio)
    parts = zip(("train", "val", "test"), weights, strict=False)
    return {part: weight / sum(weights) for part, weight in parts}


class Split(Section):
    ratio: str
    by: Literal["leaf", "photo"]
    seed: Seed
    file: str | None

    @field_validator("ratio")
    @classmethod
    def _is_a_ratio(cls, ratio: str) -> str:
        try:
            _shares(ratio)
        except ValueError:
            raise ValueError(
                f"'{ratio}' is not train:val:test or train:val, such as 7:2:1 or 9:1"
            ) from None
        return ratio

    @property
    def shares(self) -> dict[str, float]:
        """Each part's share of the photos; a ratio of two has no `test`."""
        return _shares(self.ratio)


class FieldPhotos(Section):
    train: bool
    held_out_only: bool
    val_share: Annotated[float, Field(gt=0, lt=1)]


class SplitSettings(Section):
    split: Split
    field: FieldPhotos


class SplitSummary(Record):
    method: str  # in words, such as "by leaf, 7:2:1"
    photos: dict[str, int]  # for each part that has any
    groups: dict[str, int]
    dropped: tuple[LeftOut, ...]
    # For each held-out part, its photos with another photo of their group in training.
    with_sibling_in_training: dict[str, int]

    def lines(self) -> list[str]:
        counts = ", ".join(f"{part} {count}" for part, count in self.photos.items())
        lines = [f"split {self.method}: {counts}"]
        lines += [
            f"{count} of {self.photos[part]} {part} photos have a sibling in training, which "
            "flatters their figures"
            for part, count in self.with_sibling_in_training.items()
            if count
        ]
        lines += [f"dropped {photo.path}: {photo.reason}" for photo in self.dropped[:5]]
        if len(self.dropped) > 5:
            lines.append(f"and {len(self.dropped) - 5} more, listed in data/split-summary.json")
        return lines
