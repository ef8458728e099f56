"""How the user's labels are to be read."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator

from leaflab.settings.base import Params, Section, Share


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class Columns(Section):
    """Each column's heading in the label table; None looks for the usual English ones."""

    file: str | None
    disease: str | None
    severity: str | None
    group: str | None
    split: str | None
    field: str | None


class SeveritySettings(Section):
    unit: Literal["grade", "fraction", "percent"] | None
    order: Annotated[tuple[str, ...], Field(min_length=2)] | None
    limits: Annotated[tuple[Share, ...], Field(min_length=1)]

    @field_validator("limits")
    @classmethod
    def _rise(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise((*limits, 1))):
            raise ValueError("must be rising shares of the leaf below 1, such as [0, 0.2, 0.5]")
        return limits


class LabelSettings(Section):
    file: str | None
    sheet: str | None
    healthy: Names | None
    columns: Columns
    severity: SeveritySettings

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("labels"), "labels")
