"""Settings of the segment stage."""

from typing import Literal, Self

from leaflab.settings.base import Params, Section


class SegmentSettings(Section):
    network: Literal["u2netp", "u2net"]

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("segment"), "segment")
