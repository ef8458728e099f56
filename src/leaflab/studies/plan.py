"""From a study's YAML file to the settings of each of its runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.settings import Params, Section, Seed, merged
from leaflab.models.names import check_network
from leaflab.params import check_params
from leaflab.split.stage import SplitSettings
from leaflab.training.stage import Model, TrainSettings, with_chosen_model

MAIN_TABLE = "networks"
# What a paper's study takes from the project: the rest may be left over from other runs.
_PROJECTS_OWN = ("mirror", "models", "recipes", "segment")
Name = Annotated[str, Field(pattern=r"^[\w-]+$")]  # of files and experiments


class Row(Section):
    label: str | None = None  # in tables and figures; the row's name unless given
    model: str | None = None  # the study's own unless given
    options: dict[str, Any] = {}
    recipe: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    teacher: str | None = None  # an earlier row, whose run on the same split teaches this one
    against: tuple[str, ...] = ()  # the rows that this one is a step from
    tables: tuple[Name, ...] = (MAIN_TABLE,)
    published: dict[str, float | str] = {}


class Study(Section):
    title: str = "Study"
    citation: str = ""
    notes: str = ""  # for methods.md
    paper_model: str | None = None  # whose `paper` recipe all rows share
    seeds: Annotated[frozenset[Seed], Field(min_length=1)] | None = None
    splits: tuple[Literal["photo", "leaf"], ...] = ()  # each row runs under each `split.by`
    independent_heads: bool = False  # score severity before the disease overrules it
    settings: dict[str, Any] = {}
    recipe_changes: dict[str, Any] = {}
    rows: Annotated[dict[Name, Row], Field(min_length=1)]

    @model_validator(mode="after")
    def _steps_name_rows(self) -> Self:
        for name, row in self.rows.items():
            for other in (other for other in row.against if other not in self.rows):
                raise ValueError(
                    str(unknown_name(f"row in rows.{name}.against:", other, self.rows))
                )
            if row.teacher and row.teacher not in list(self.rows)[: list(self.rows).index(name)]:
                raise ValueError(
                    f"rows.{name}.teacher must name an earlier row, not '{row.teacher}'"
                )
        return self

    def only(self, names: Sequence[str]) -> set[str]:
        """These rows and their teachers."""
        for name in (name for name in names if name not in self.rows):
            raise unknown_name("row", name, self.rows)
        teachers = [teacher for name in names if (teacher := self.rows[name].teacher)]
        return {*names, *(self.only(teachers) if teachers else ())}


@dataclass(frozen=True)
class Run:
    row: str
    variant: str  # what tells it from the row's other runs
    params: Params
    teacher: str | None = None  # a row
    teaches: bool = False


class _Loader(yaml.SafeLoader):
    """As DVC reads params.yaml. PyYAML alone takes 9:1 for 541 and `no` for false."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and (
            ":" in value or value.lower() in ("yes", "no", "on", "off")
        ):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key in (key for key in keys if keys.count(key) > 1):
            raise yaml.MarkedYAMLError(None, None, f"'{key}' stands twice", node.start_mark)
        return super().construct_mapping(node, deep)


def _load(text: str | bytes, where: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise LeaflabError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from None


def find_study(typed: str, project: Path) -> Path:
    """A file, or the name of one in the project's studies/ folder or among leaflab's own."""
    folders = (Path(__file__).parent, project / "studies")
    known = {file.stem: file for folder in folders for file in sorted(folder.glob("*.yaml"))}
    if typed not in known and not Path(typed).is_file():
        raise unknown_name("study", typed, [*known, "any YAML file"])
    return known.get(typed, Path(typed))


def read_study(file: Path, assignments: Sequence[str] = ()) -> tuple[Study, Params]:
    """The study after those of -S that are its own, and the others, which are the project's."""
    values, overrides = _load(file.read_bytes(), file), {}  # type: ignore[var-annotated]
    if not isinstance(values, dict):
        raise LeaflabError(f"{file} holds no study")
    for assignment in assignments:
        key, equals, text = assignment.lstrip("+").partition("=")
        if not (key and equals):
            raise LeaflabError(f"-S takes name=value, not '{assignment}'")
        change: Any = text if " #" in text else _load(text, f"-S {key}")
        for name in reversed(key.split(".")):
            change = {name: change}
        if name in Study.model_fields:
            values = merged(values, change)
        else:
            overrides = merged(overrides, change)
    try:
        return Study.parse(values), overrides
    except LeaflabError as error:
        raise LeaflabError(str(error).replace("params.yaml", file.name, 1)) from None


def plan_runs(study: Study, overrides: Params, project: Params, defaults: Params) -> list[Run]:
    """Every run is checked here, so that a slip stops the study before any work."""
    if study.seeds and "seed" in overrides.get("train", ()):
        raise LeaflabError("this study has `seeds`, a list, in place of train.seed")
    if study.paper_model:
        machine = {key: project["train"][key] for key in ("device", "launcher")}
        paper: dict[str, Any] = {"model": study.paper_model, "recipe": "paper", "train": machine}
        paper["field"] = {"train": False}  # the field photos at hand are no paper's
        project = merged(defaults, paper) | {key: project[key] for key in _PROJECTS_OWN}
    shared = merged(merged(project, {"export": {"int8": False}}), study.settings)
    check_params(merged(shared, overrides))
    runs = []
    for name, row in study.rows.items():
        try:
            params = _row_params(study, row, merged(merged(shared, row.settings), overrides))
        except LeaflabError as error:
            raise LeaflabError(f"rows.{name}: {error}") from None
        for variant, changes in _variants(study, params, overrides.get("split", {})):
            teaches = any(other.teacher == name for other in study.rows.values())
            runs.append(Run(name, variant, merged(params, changes), row.teacher, teaches))
    return runs


def _variants(study: Study, params: Params, typed: Params) -> Iterator[tuple[str, Params]]:
    """Every split, fold and seed of a row. Cross-validation is by leaf, unless -S says how."""
    split = SplitSettings.read(params).split
    folds = split.folds
    splits = () if "by" in typed else ("leaf",) if folds and study.splits else study.splits
    for by, fold, seed in product(
        dict.fromkeys(splits or [split.by]),
        range(folds) if folds and "fold" not in typed else [split.fold],
        sorted(study.seeds or [params["train"]["seed"]]),
    ):
        variant = f"by {by}{f' fold {fold}' if folds else ''} seed {seed}"
        yield variant, {"split": {"by": by, "folds": folds, "fold": fold}, "train": {"seed": seed}}


def _row_params(study: Study, row: Row, params: Params) -> Params:
    if not (row.model or row.options or row.recipe or study.recipe_changes):
        check_params(params)
        return params
    params = with_chosen_model({**params, "model": row.model or params["model"]}, False)
    name, recipe = params["model"], params["recipe"]
    model = _model(name, params)
    shares_recipe = study.paper_model if recipe == "paper" else None
    changes = _model(shares_recipe or name, params).recipes.get(recipe, {})
    entry = {
        "network": model.network,
        "options": model.options | row.options,
        "recipes": model.recipes
        | {recipe: merged(merged(changes, study.recipe_changes), row.recipe)},
    }
    params = {**params, "model": name, "models": {**params["models"], name: entry}}
    check_params(params)
    check_network(TrainSettings.read(params).network)
    return params


def _model(name: str, params: Params) -> Model:
    if name not in params["models"]:
        raise unknown_name("model", name, params["models"])
    return Model.parse(params["models"][name], f"models.{name}")
