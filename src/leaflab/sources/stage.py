"""Settings of the fetch stage: which photos, where they come from, and how labels are read."""

import re
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import Params, Section, Share, dotted

OWN = "own"
LEVELS = ("disease", "crop", "severity", "group", "site", "any")  # what a folder's name can mean
_FOR_ANY_DATASET = (
    "labels.lesions",
    "labels.max_unmatched",
    "labels.corrections",
    "labels.severity.limits",
)


def _blank_is_unset(value: Any) -> Any:
    return None if value == [] or (isinstance(value, str) and not value.strip()) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Text = Annotated[str | None, BeforeValidator(_blank_is_unset)]


class Columns(Section):
    """Each column's heading in the label table; None looks for the usual English ones."""

    file: str | None = None
    disease: str | None = None
    severity: str | None = None
    group: str | None = None
    split: str | None = None
    field: str | None = None
    site: str | None = None


class SeveritySettings(Section):
    unit: Literal["grade", "fraction", "percent"] | None = None
    order: Annotated[tuple[str, ...], Field(min_length=2)] | None = None
    limits: Annotated[tuple[Share, ...], Field(min_length=1)] = (0, 0.2, 0.5)

    @field_validator("limits")
    @classmethod
    def _rise(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise((*limits, 1))):
            raise ValueError("must be rising shares of the leaf below 1, such as [0, 0.2, 0.5]")
        return limits


class LabelSettings(Section):
    file: str | None = None
    sheet: str | None = None
    healthy: Names | None = None
    folders: Text = None
    names: Text = None
    max_unmatched: Share = 0.9
    corrections: Text = "corrections.csv"
    masks: Text = None
    lesions: bool = True
    columns: Columns = Field(default_factory=Columns)
    severity: SeveritySettings = Field(default_factory=SeveritySettings)

    @field_validator("folders")
    @classmethod
    def _known_levels(cls, folders: str | None) -> str | None:
        levels = re.findall(r"[^/\\\s]+", (folders or "").lower())
        if folders and (not set(levels) <= set(LEVELS) or "disease" not in levels):
            raise ValueError(
                f"'{folders}' must name each level of folders, one of them disease, as in "
                f"crop/disease; choose from: {', '.join(LEVELS)}"
            )
        return "/".join(levels) or None

    @classmethod
    def read(cls, params: Params) -> Self:
        return cls.parse(params.get("labels"), "labels")


class FetchSettings(Section):
    dataset: str
    photos: Annotated[str | tuple[str, ...] | None, BeforeValidator(_blank_is_unset)]
    name: Text
    crop: Text = None
    other_crops: Text = None
    mirror: Text
    labels: LabelSettings

    @property
    def folders(self) -> tuple[str, ...]:
        """The folders or zips in `photos`, each of them a site."""
        return (self.photos,) if isinstance(self.photos, str) else self.photos or ()

    def refuse_leftovers(self) -> None:
        """`-S` stays in params.yaml, so the last data set's settings may still be there."""
        given = dotted(self.model_dump(exclude={"dataset", "mirror"}, exclude_none=True))
        names = [name for name in given if name not in _FOR_ANY_DATASET]
        if self.dataset != OWN and names:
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
