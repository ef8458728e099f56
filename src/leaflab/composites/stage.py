"""The composite stage's settings, its plan and its summary."""

from typing import Self

from pydantic import NonNegativeInt, PositiveInt

from leaflab.core.records import LeftOut, PhotoFile, Record
from leaflab.core.settings import Params, Section, Seed, merged


class CompositeSettings(Section):
    backgrounds: NonNegativeInt
    leaves: PositiveInt | None
    folder: str | None
    seed: Seed
    shared: bool = False

    @classmethod
    def read(cls, params: Params) -> Self:
        """The chosen recipe, and then the model's own form of it, may overrule the section."""
        values, recipe = params.get("composite") or {}, params["recipe"]
        own = params["models"].get(params["model"], {}).get("recipes", {})
        for layer in (params["recipes"].get(recipe, {}), own.get(recipe, {})):
            values = merged(values, layer.get("composite") or {})
        return cls.parse(values, "composite")


class Composite(Record):
    leaf: PhotoFile
    backgrounds: tuple[PhotoFile, ...]
    outline: PhotoFile | None = None  # the leaf whose mask it borrows, for want of its own


class ClassCount(Record):
    photos: int  # training photos, without those from the field
    leaves: int  # of those, the ones that are pasted
    borrowed: int = 0  # of those, the ones that are cut out along another leaf's outline
    held_back: dict[str, int]  # by reason


class CompositeSummary(Record):
    leaves: int = 0
    backgrounds: int = 0  # for each leaf
    classes: dict[str, ClassCount] = {}
    off_because: str | None = None  # a sentence, where nothing is pasted
    backgrounds_left_out: tuple[LeftOut, ...] = ()
    ssim: float | None = None  # means over a sample of composites, against their leaves' photos
    psnr: float | None = None
