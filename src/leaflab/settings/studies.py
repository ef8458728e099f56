"""pipeline/studies/params.yaml: the studies, their rows, and changes to the project's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt

from leaflab.errors import LeaflabError, unknown_name
from leaflab.settings.base import Params, Section, Seed

Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]  # of folders and in commands
Task = Literal["disease", "severity"]
Published = dict[Task, str]
MAIN_TABLE = "networks"


class Study(Section):
    title: str
    paper_model: str | None = None  # whose `paper` recipe all rows share
    settings: dict[str, Any] = {}


class Row(Section):
    study: str
    model: str
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    backgrounds: NonNegativeInt | None = None
    tables: tuple[Name, ...] = (MAIN_TABLE,)
    published: Published = {}


class StudySettings(Section):
    seeds: Annotated[frozenset[Seed], Field(min_length=1)]
    recipe_changes: dict[str, Any]
    paper_settings: dict[str, Any]
    studies: dict[Name, Study]
    rows: dict[Name, Row]
    overrides: dict[str, Any]

    @classmethod
    def read(cls, params: Params) -> Self:
        """Any other top-level key overrides the project's setting of that name."""
        own = {key: value for key, value in params.items() if key in cls.model_fields}
        others = {key: value for key, value in params.items() if key not in own}
        settings = cls.parse({**own, "overrides": without_nulls(others)})
        if "seed" in settings.overrides.get("train", ()):
            raise LeaflabError("a study takes `seeds`, a list, in place of train.seed")
        for name, row in settings.rows.items():
            if row.study not in settings.studies:
                raise unknown_name(f"study in rows.{name}:", row.study, settings.studies)
        return settings


def without_nulls(values: Params) -> dict[str, Any]:
    return {
        key: without_nulls(value) if isinstance(value, Mapping) else value
        for key, value in values.items()
        if value is not None
    }
