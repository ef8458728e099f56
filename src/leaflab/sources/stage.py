"""Settings of the fetch stage: which photos, where they come from, and how labels are read."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import Params, Section, Share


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


OWN = "own"


class FetchSettings(Section):
    dataset: str
    photos: str | None
    name: str | None
    mirror: str | None
    labels: LabelSettings

    @field_validator("photos", "name", "mirror")
    @classmethod
    def _blank_is_unset(cls, text: str | None) -> str | None:
        return text if text and text.strip() else None

    def refuse_leftovers(self) -> None:
        """`-S` stays in params.yaml, so the last data set's settings may still be there."""
        own_only = self.model_dump(
            exclude={"dataset": True, "mirror": True, "labels": {"severity": {"limits"}}}
        )
        if self.dataset != OWN and (names := list(_set_names(own_only))):
            unset = " ".join(f"-S {name}=null" for name in names)
            raise LeaflabError(
                f"dataset '{self.dataset}' takes no {', '.join(names)}; "
                f"use -S dataset={OWN}, or unset with {unset}"
            )

    @model_validator(mode="after")
    def _own_has_photos(self) -> Self:
        if self.dataset == OWN and self.photos is None:
            raise ValueError(f"dataset '{OWN}' needs photos: the folder or zip that holds them")
        return self


def _set_names(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _set_names(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key
