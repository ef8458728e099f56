"""The composite stage's settings, its plan and its summary."""

from typing import Self

from pydantic import NonNegativeInt, PositiveInt

from leaflab.core.records import LeftOut, PhotoFile, Record
from leaflab.core.settings import Params, Section, Seed


class CompositeSettings(Section):
    backgrounds: NonNegativeInt
    leaves: PositiveInt | None
    folder: str | None
    seed: Seed

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("composite"), "composite")


class Composite(Record):
    leaf: PhotoFile
    backgrounds: tuple[PhotoFile, ...]


class ClassCount(Record):
    photos: int  # training photos, without those from the field
    leaves: int  # of those, the ones that are pasted
    held_back: dict[str, int]  # by reason


class CompositeSummary(Record):
    leaves: int = 0
    backgrounds: int = 0  # for each leaf
    classes: dict[str, ClassCount] = {}
    off_because: str | None = None  # a sentence, where nothing is pasted
    backgrounds_left_out: tuple[LeftOut, ...] = ()
    ssim: float | None = None  # means over a sample of composites, against their leaves' photos
    psnr: float | None = None
