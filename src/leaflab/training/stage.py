"""The train stage's settings (the model, its recipe and the run) and its summary."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from leaflab.core.errors import unknown_name
from leaflab.core.records import Record
from leaflab.core.settings import Params, Section, Seed, Share, merged

ImageSize = Annotated[int, Field(ge=32, le=1024)]
BatchSize = Annotated[int, Field(ge=2)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]

_CONTINUED_SHORTER, _CONTINUED_RATE = 7, 0.3


class Augmentation(Section):
    flip: bool
    turn: Annotated[float, Field(ge=0, le=180)]
    turn_step: Annotated[float, Field(ge=0, le=180)]
    zoom: tuple[PositiveFloat, PositiveFloat]
    stretch: Share
    shift: Share
    brightness: Share
    contrast: Share
    saturation: Share
    tint: Share
    blur: Share
    noise: Share


class Recipe(Section):
    pretrained: bool
    optimizer: Literal["muon", "adamw", "adam", "sgd"]
    learning_rate: PositiveFloat
    head_learning_rate: PositiveFloat | None
    first_rate: Annotated[float, Field(gt=0, le=1)]
    weight_decay: NonNegativeFloat
    schedule: Literal["anneal", "constant"]
    batch_size: BatchSize
    epochs: PositiveInt
    photo_budget: PositiveInt | None
    copies: PositiveInt
    skip_learned: BelowOne
    image_size: ImageSize
    square: bool
    first_size: Annotated[float, Field(gt=0, le=1)]
    frozen: BelowOne
    keep_statistics: bool
    drop_path: BelowOne
    drop_patches: BelowOne
    label_smoothing: BelowOne
    forgiveness: BelowOne
    mixup: Share
    taught: Annotated[float, Field(gt=0, le=1)]
    balance: Share
    composite: dict[str, Any]  # overrules the section of that name
    composite_share: Share | None
    companions: NonNegativeInt
    varied_scenes: bool
    composite_light: Annotated[float, Field(ge=0, le=4)]
    field_share: BelowOne
    augmentation: Augmentation


class Model(Section):
    network: str
    options: dict[str, Any] = {}
    recipes: dict[str, dict[str, Any]] = {}


class Choice(Section):
    """An entry of `models` that names other entries, and lets the photos choose."""

    lab: str
    field: str


def chosen_models(params: Params) -> Choice:
    name, entry = str(params.get("model")), params.get("models", {}).get(params.get("model"))
    if isinstance(entry, dict) and "network" not in entry and entry.keys() & Choice.model_fields:
        return Choice.parse(entry, f"models.{name}")
    return Choice(lab=name, field=name)


def with_chosen_model(params: Params, field_photos: bool) -> dict[str, Any]:
    """`field_photos` says whether photos marked as from the field train beside the others."""
    choice = chosen_models(params)
    return {**params, "model": choice.field if field_photos else choice.lab}


class Run(Section):
    seed: Seed
    device: Literal["auto", "cuda", "mps", "cpu"]
    launcher: str
    epochs: PositiveInt | None
    image_size: ImageSize | None
    learning_rate: PositiveFloat | None
    batch_size: BatchSize | None
    teacher: str | None
    start: str | None


class _Choices(Section):
    model: str
    recipe: str
    train: Run
    models: dict[str, Any]
    recipes: dict[str, dict[str, Any]]


def _continued(recipe: Recipe) -> dict[str, Any]:
    """A trained model needs only the end of a training: few epochs, at full size, more gently."""
    budget = recipe.photo_budget and math.ceil(recipe.photo_budget / _CONTINUED_SHORTER)
    return recipe.model_dump() | {
        "epochs": max(1, recipe.epochs // _CONTINUED_SHORTER),
        "photo_budget": budget,
        "first_size": 1,
        "learning_rate": recipe.learning_rate * _CONTINUED_RATE,
    }


class TrainSettings(Section):
    model: str
    network: str
    options: dict[str, Any]
    recipe_name: str
    recipe: Recipe
    seed: int
    device: str
    teacher: str | None
    start: str | None

    @classmethod
    def read(cls, params: Params) -> Self:
        """The recipe, overlaid by the model's changes to it, and then by `train`'s."""
        chosen = _Choices.read(with_chosen_model(params, field_photos=False))
        if chosen.model not in chosen.models:
            raise unknown_name("model", chosen.model, chosen.models)
        if chosen.recipe not in chosen.recipes:
            raise unknown_name("recipe", chosen.recipe, chosen.recipes)
        model = Model.parse(chosen.models[chosen.model], f"models.{chosen.model}")
        for name in model.recipes.keys() - chosen.recipes.keys():
            raise unknown_name(f"recipe under models.{chosen.model}:", name, chosen.recipes)

        values = chosen.recipes[chosen.recipe]
        Recipe.parse(values, f"recipes.{chosen.recipe}")
        values = merged(values, model.recipes.get(chosen.recipe, {}))
        run, where = chosen.train, f"models.{chosen.model}.recipes.{chosen.recipe}"
        if run.start:
            values = _continued(Recipe.parse(values, where))
        values |= run.model_dump(include=set(Recipe.model_fields), exclude_none=True)
        if run.epochs:
            values["photo_budget"] = None
        return cls(
            model=chosen.model,
            network=model.network,
            options=model.options,
            recipe_name=chosen.recipe,
            recipe=Recipe.parse(values, where),
            seed=run.seed,
            device=run.device,
            teacher=run.teacher,
            start=run.start,
        )


class TrainingSummary(Record):
    training_id: str  # the same after an interruption; names the MLflow run
    settings: dict[str, Any]  # as merged from recipe, model and run
    history: list[dict[str, float]]  # epoch, train_loss, train_accuracy, val_loss, val_accuracy...
    kept_epoch: int
    train_seconds: float
    photos_per_second: float
    device: str
    pretrained: bool
    finished: str | None = None  # ISO time in UTC; version 1 has none
    learned_from: list[str]  # digests of the training photos, and of the teacher's
