"""Settings of the fetch stage: which photos, and where they come from."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import field_validator, model_validator

from leaflab.errors import LeaflabError
from leaflab.settings.base import Section
from leaflab.settings.labels import LabelSettings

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
