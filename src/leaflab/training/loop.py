"""The epochs of a training, and how image size and learning rate change over them."""

import copy
import math
import time
from datetime import UTC, datetime
from fnmatch import fnmatch
from statistics import median

import numpy as np
import torch
from tqdm import tqdm

from leaflab.core.errors import LeaflabError
from leaflab.core.records import random_sample
from leaflab.training.batches import Batches, Loader, Order
from leaflab.training.checkpoint import Checkpoint, Progress
from leaflab.training.draws import Draw, Examples, draw_epoch, epoch_length, without_learned
from leaflab.training.learner import Learner
from leaflab.training.stage import Recipe

_WARM_UP = 0.1
_LONGEST_ASPECT = 3
_CURVE_PHOTOS = 160
_GROWTH_STEPS = 3  # few, since each new size makes the backend plan its kernels again


def count_epochs(recipe: Recipe, photos_per_epoch: int) -> int:
    if recipe.photo_budget is None:
        return recipe.epochs
    return min(recipe.epochs, math.ceil(recipe.photo_budget / photos_per_epoch))


def input_shape(examples: Examples, recipe: Recipe, side: float, multiple: int) -> tuple[int, int]:
    """(height, width) of about the area of a square of `side`; oblong if the photos are."""
    aspect = median(max(p.width, p.height) / min(p.width, p.height) for p in examples.train)
    stretch = math.sqrt(min(aspect, _LONGEST_ASPECT)) if aspect > 1.6 and not recipe.square else 1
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


def _precedence(draw: Draw) -> tuple[bool, bool]:
    """The lesion decoder and a teacher may see only the first photos of a batch."""
    return draw.photo.lesions is None, not draw.photo.outdoors


def _training_orders(
    learner: Learner, draws: list[Draw], size: tuple[int, int], rng: np.random.Generator
) -> list[Order]:
    """This process's share of each batch. The last batch is filled up from the first."""
    rank, count = learner.processes.rank, learner.processes.count
    each = max(2, min(learner.recipe.batch_size, len(draws)) // count)
    steps = math.ceil(len(draws) / (each * count))
    places = np.arange(steps * count * each).reshape(steps, count, each)[:, rank] % len(draws)
    seeds = rng.integers(2**32, size=(steps, count))[:, rank]
    batches = ([draws[place] for place in batch] for batch in places)
    return [
        Order(sorted(batch, key=_precedence), size, int(seed))
        for batch, seed in zip(batches, seeds, strict=True)
    ]


def _validation_orders(
    learner: Learner, examples: Examples, size: tuple[int, int], finished: bool
) -> list[Order]:
    """Where an epoch's figures choose nothing and only draw a curve, a sample will do."""
    photos = examples.val
    if learner.recipe.schedule == "anneal" and not finished:
        photos = random_sample(photos, _CURVE_PHOTOS)
    draws, each = [Draw(photo) for photo in photos], learner.recipe.batch_size
    orders = [Order(draws[start : start + each], size) for start in range(0, len(draws), each)]
    return orders[learner.processes.rank :: learner.processes.count]


def _is_kept(learner: Learner, history: list[dict[str, float]], epochs: int) -> bool:
    """An annealed training is best at its end; at a constant rate, validation picks the epoch."""
    if learner.recipe.schedule == "anneal":
        return len(history) == epochs
    scores = [sum(v for k, v in row.items() if fnmatch(k, "val*accuracy")) for row in history]
    return scores[-1] == max(scores)


def fit(learner: Learner, examples: Examples, seed: int, checkpoint: Checkpoint) -> Progress:
    """Train from the last finished epoch. Each epoch's randomness comes from its number alone."""
    recipe, processes = learner.recipe, learner.processes
    progress = processes.from_writer(checkpoint.load() if processes.writes else Progress())
    if progress.learner:
        learner.load_state_dict(progress.learner)
    load = Loader(Batches(examples, recipe), learner.device)
    epochs = count_epochs(recipe, epoch_length(examples, recipe))

    for epoch in range(len(progress.history), epochs):
        started = time.perf_counter()
        torch.manual_seed(hash((seed, epoch, processes.rank)))
        side = side_at(recipe, epoch, epochs)
        size = input_shape(examples, recipe, side, learner.model.backbone.size_multiple)
        rng = np.random.default_rng([seed, epoch])
        draws = without_learned(draw_epoch(examples, recipe, rng), progress.learned, recipe, rng)
        orders = _training_orders(learner, draws, size, rng)
        steps = len(orders)
        factors = [rate_factor(recipe, epoch * steps + n, epochs * steps) for n in range(steps)]
        title = f"epoch {epoch + 1}/{epochs}"
        hidden = None if processes.writes else True  # None hides the bar from log files
        batches = tqdm(load(orders), title, steps, leave=False, disable=hidden)
        figures, learned = learner.learn(batches, factors)
        keys = (draw.key for order in orders for draw in order.draws)
        progress.learned |= dict(processes.from_all(list(zip(keys, learned, strict=True))))
        finished = epoch + 1 == epochs
        validation = load(_validation_orders(learner, examples, size, finished))
        parts = {"train": figures, "val": learner.validate(validation)}

        row = {f"{part}_{name}": v for part, found in parts.items() for name, v in found.items()}
        if not all(map(math.isfinite, row.values())):
            raise LeaflabError(f"the loss is not finite in {title}; lower train.learning_rate")
        progress.history.append({"epoch": epoch + 1, **row})
        progress.photos += len(draws)
        if _is_kept(learner, progress.history, epochs):
            progress.kept_epoch = epoch + 1
            progress.kept_weights = copy.deepcopy(learner.model.state_dict())
        progress.finished = datetime.now(UTC).isoformat(timespec="seconds") if finished else None
        progress.learner = None if finished else learner.state_dict()
        progress.seconds += time.perf_counter() - started
        if processes.writes:
            checkpoint.save(progress, finished)
            print(
                title, *(f"{name} {value:.3f}" for name, value in row.items()), sep="  ", flush=True
            )
    return progress
