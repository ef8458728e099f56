"""How image size and learning rate change over a training."""

import math
from statistics import median

from leaflab.settings.train import Recipe
from leaflab.training.examples import Examples

_WARM_UP = 0.1
_LONGEST_ASPECT = 3
_GROWTH_STEPS = 3  # few, since each new size makes the backend plan its kernels again


def count_epochs(recipe: Recipe, photos_per_epoch: int) -> int:
    if recipe.photo_budget is None:
        return recipe.epochs
    return min(recipe.epochs, math.ceil(recipe.photo_budget / photos_per_epoch))


def input_shape(examples: Examples, side: float, multiple: int) -> tuple[int, int]:
    """(height, width) of about the area of a square of `side`; oblong if the photos are."""
    aspect = median(max(p.width, p.height) / min(p.width, p.height) for p in examples.train)
    stretch = math.sqrt(min(aspect, _LONGEST_ASPECT)) if aspect > 1.6 else 1
    height, width = (multiple * max(1, round(side * k / multiple)) for k in (1 / stretch, stretch))
    return height, width


def side_at(recipe: Recipe, epoch: int, epochs: int) -> float:
    """Grows from `first_size`; the last epoch is always at full size."""
    steps_left = _GROWTH_STEPS * (epochs - 1 - epoch) // epochs
    return recipe.image_size * (1 - (1 - recipe.first_size) * steps_left / (_GROWTH_STEPS - 1))


def rate_factor(recipe: Recipe, step: int, steps: int) -> float:
    if recipe.schedule == "constant":
        return 1.0
    progress = (step + 0.5) / steps
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
