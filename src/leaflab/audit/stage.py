"""The audit stage's settings and its summary."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt

from leaflab.core.records import Record
from leaflab.core.settings import Params, Section, Share


class AuditSettings(Section):
    photo_size: Annotated[int, Field(ge=32, le=2048)]
    max_unreadable: Share
    min_side: PositiveInt
    min_photos_per_class: PositiveInt
    max_imbalance: Annotated[float, Field(ge=1)]

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("audit"), "audit")


class AuditSummary(Record):
    warnings: tuple[str, ...] = ()  # whole sentences
