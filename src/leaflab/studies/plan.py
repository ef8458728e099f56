"""A study with every setting worked out: what its stages read in place of params.yaml."""

from typing import Any

from leaflab.data.records import Record
from leaflab.errors import LeaflabError, unknown_name
from leaflab.models.names import check_network
from leaflab.settings.base import Params, merged
from leaflab.settings.studies import Published, Row, Study, StudySettings, without_nulls
from leaflab.settings.train import Model, TrainSettings
from leaflab.settings.whole import check_params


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
