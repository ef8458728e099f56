"""A study with every setting worked out: what its stages read in place of params.yaml."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.records import Record
from leaflab.core.settings import Params, Section, Seed, merged
from leaflab.models.names import check_network
from leaflab.params import check_params
from leaflab.training.stage import Model, TrainSettings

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


class PlannedRow(Record):
    params: dict[str, Any]
    tables: tuple[str, ...]
    published: Published


class Plan(Record):
    title: str
    seeds: list[int]
    params: dict[str, Any]  # of the stages that all rows share
    rows: dict[str, PlannedRow]


def plan_study(name: str, settings: StudySettings, project: Params) -> Plan:
    study = settings.studies[name]
    params = merged(project, settings.paper_settings if study.paper_model else {})
    params = merged(merged(params, study.settings), settings.overrides)
    check_params(params)
    rows = {}
    for row_name, row in settings.rows.items():
        if row.study == name:
            try:
                row_params = _row_params(row, study, params, without_nulls(settings.recipe_changes))
            except LeaflabError as error:
                raise LeaflabError(f"rows.{row_name}: {error}") from None
            rows[row_name] = PlannedRow(
                params=row_params, tables=row.tables, published=row.published
            )
    if not rows:
        raise LeaflabError(f"study {name} has no rows")
    return Plan(title=study.title, seeds=sorted(settings.seeds), params=params, rows=rows)


def _row_params(row: Row, study: Study, params: Params, recipe_changes: Params) -> dict[str, Any]:
    recipe = params["recipe"]
    model = _model(row.model, params)
    shares_recipe = study.paper_model if recipe == "paper" else None
    changes = _model(shares_recipe or row.model, params).recipes.get(recipe, {})
    entry = {
        "network": model.network,
        "options": model.options | row.options,
        "recipes": {recipe: merged(merged(changes, row.recipe), recipe_changes)},
    }
    result = merged(params, {"model": row.model})
    if row.backgrounds is not None:
        result = merged(result, {"composite": {"backgrounds": row.backgrounds}})
    result["models"] = {row.model: entry}
    result["train"] = {**params["train"], "seed": 0}  # `seeds` takes its place
    check_params(result)
    check_network(TrainSettings.read(result).network)
    if result["composite"]["backgrounds"] and not params["composite"]["backgrounds"]:
        raise LeaflabError("a row can have backgrounds only where its study has them too")
    return result


def _model(name: str, params: Params) -> Model:
    if name not in params["models"]:
        raise unknown_name("model", name, params["models"])
    return Model.parse(params["models"][name], f"models.{name}")
