"""The split stage's settings and its summary."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from leaflab.core.records import LeftOut, Record
from leaflab.core.settings import Section, Seed
from leaflab.sources.stage import Names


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
    photos: PositiveInt | None = None
    folds: Annotated[int, Field(ge=2)] | None = None
    fold: NonNegativeInt = 0
    test_sites: Names | None = None

    @model_validator(mode="after")
    def _one_thing_chooses_the_test(self) -> Self:
        if (
            len(both := [name for name in ("file", "folds", "test_sites") if getattr(self, name)])
            > 1
        ):
            raise ValueError(f"{' and '.join(both)} each choose the test part; keep only one")
        if self.folds and self.fold >= self.folds:
            raise ValueError(f"fold is {self.fold}, but the folds are 0 to {self.folds - 1}")
        return self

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
    train: bool = True
    held_out_only: bool
    val_share: Annotated[float, Field(gt=0, lt=1)] = 0.2


class SplitSettings(Section):
    split: Split
    field: FieldPhotos


class SplitSummary(Record):
    method: str  # in words, such as "by leaf, 7:2:1"
    photos: dict[str, int]  # for each part that has any
    groups: dict[str, int]
    field_photos_in_training: int = 0
    dropped: tuple[LeftOut, ...]
    # For each held-out part, its photos that may show a leaf that training sees.
    with_sibling_in_training: dict[str, int]
    warnings: tuple[str, ...] = ()  # whole sentences

    def lines(self) -> list[str]:
        counts = ", ".join(f"{part} {count}" for part, count in self.photos.items())
        lines = [f"split {self.method}: {counts}"]
        if self.field_photos_in_training:
            lines.append(
                f"{self.field_photos_in_training} of the training photos are from the field"
            )
        lines += [
            f"{count} of {self.photos[part]} {part} photos may show a leaf that is also in training"
            for part, count in self.with_sibling_in_training.items()
            if count
        ]
        lines += self.warnings
        lines += [f"dropped {photo.path}: {photo.reason}" for photo in self.dropped[:5]]
        if len(self.dropped) > 5:
            lines.append(f"and {len(self.dropped) - 5} more, listed in data/split-summary.json")
        return lines
