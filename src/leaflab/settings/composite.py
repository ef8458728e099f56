"""Settings of the composite stage."""

from typing import Self

from pydantic import NonNegativeInt, PositiveInt

from leaflab.settings.base import Params, Section, Seed


class CompositeSettings(Section):
    backgrounds: NonNegativeInt
    leaves: PositiveInt | None
    folder: str | None
    seed: Seed

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("composite"), "composite")
