"""Settings of the train stage: the model, its recipe and the run."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from leaflab.errors import unknown_name
from leaflab.settings.base import Params, Section, Seed, Share, merged

ImageSize = Annotated[int, Field(ge=32, le=1024)]
BatchSize = Annotated[int, Field(ge=2)]


class Model(Section):
    network: str
    options: dict[str, Any] = {}
    recipes: dict[str, dict[str, Any]] = {}


class Run(Section):
    seed: Seed
    device: Literal["auto", "cuda", "mps", "cpu"]
    epochs: PositiveInt | None
    image_size: ImageSize | None
    learning_rate: PositiveFloat | None
    batch_size: BatchSize | None
    teacher: str | None
