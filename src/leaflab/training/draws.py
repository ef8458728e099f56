"""The photos that a training may see, and what each epoch shows of them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from leaflab.composites.stage import Composite
from leaflab.core.pixels import Pixels
from leaflab.core.records import Labels, PhotoFile, PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.tasks.task import tasks_of
from leaflab.training.stage import Recipe

# Past these, a few photos would be learnt by heart.
_MOST_REPEATS = 8
_MOST_LEAF_REPEATS = 3
_PASTED_BESIDE_MASKS = 0.3  # of the usual share: pasting blurs the rims that lesions are drawn by
_FEWEST_DRAWS = 512  # a small set needs all its steps, and has little time to save
_NEW_SHARE = 0.25  # by which repeats of new photos may lengthen an epoch


@dataclass(frozen=True)
class Examples:
    labels: Labels
    train: Sequence[PlacedPhoto]
    val: Sequence[PlacedPhoto]
    backgrounds: Mapping[str, Sequence[PhotoFile]]  # by the digest of each leaf that is pasted
    store: PhotoStore
    mask: Callable[[PhotoFile], Pixels]
    workspace: Workspace | None = None  # for a task that keeps files of its own
    new: frozenset[str] = frozenset()  # digests of the photos that `train.start` has not seen

    @classmethod
    def gather(
        cls,
        labels: Labels,
        photos: Sequence[PlacedPhoto],
        composites: Sequence[Composite],
        store: PhotoStore,
        mask: Callable[[PhotoFile], Pixels],
    ) -> Examples:
        """The test and field parts stop here, so nothing in training can depend on them."""
        return cls(
            labels,
            [photo for photo in photos if photo.split == "train"],
            [photo for photo in photos if photo.split == "val"],
            {composite.leaf.digest: composite.backgrounds for composite in composites},
            store,
            mask,
        )

    def needs_whole_leaf(self, photo: PlacedPhoto) -> bool:
        return any(task.needs_whole_leaf(photo) for task in tasks_of(self.labels))


@dataclass(frozen=True)
class Draw:
    photo: PlacedPhoto
    background: PhotoFile | None = None
    companions: tuple[PlacedPhoto, ...] = ()

    @property
    def key(self) -> str:
        """A leaf that is learned as photographed may not be learned when pasted."""
        return f"{self.photo.digest} pasted" if self.background else self.photo.digest


def _composited(
    photos: list[PlacedPhoto], examples: Examples, recipe: Recipe, rng: np.random.Generator
) -> list[Draw]:
    """Swap the same share of every class for composites, so that pasting is no clue to it."""
    by_class = defaultdict(list)
    for photo in photos:
        by_class[photo.disease].append(photo)
    leaves = {
        disease: [photo for photo in members if photo.digest in examples.backgrounds]
        for disease, members in by_class.items()
    }
    usable = min((len(leaves[name]) / len(by_class[name]) for name in by_class), default=0)
    wanted = (recipe.composite_share or 0) * (
        _PASTED_BESIDE_MASKS if examples.labels.lesions else 1
    )
    share = min(wanted, _MOST_LEAF_REPEATS * usable)

    def draw(photo: PlacedPhoto) -> Draw:
        if rng.random() >= share:
            return Draw(photo)
        kin = leaves[photo.disease]
        if photo.digest not in examples.backgrounds:
            photo = kin[rng.integers(len(kin))]
        backgrounds = examples.backgrounds[photo.digest]
        # More leaves would change the share of lesions that the grade stands for.
        count = 0 if examples.needs_whole_leaf(photo) else rng.integers(recipe.companions + 1)
        companions = tuple(kin[index] for index in rng.integers(len(kin), size=count))
        return Draw(photo, backgrounds[int(rng.integers(len(backgrounds)))], companions)

    return [draw(photo) for photo in photos]


def _showings(
    photos: Sequence[PlacedPhoto], examples: Examples, recipe: Recipe
) -> tuple[list[PlacedPhoto], list[Draw]]:
    """The lab photos of an epoch, of which some get pasted, and the draws that never change."""
    if new := [photo for photo in photos if photo.digest in examples.new]:
        photos = [*photos, *new * min(int(_NEW_SHARE * len(photos) / len(new)), _MOST_REPEATS)]
    lab = [photo for photo in photos if not photo.field] * recipe.copies
    field = [photo for photo in photos if photo.field] * recipe.copies
    added = lab if recipe.composite_share is None else []
    draws = [Draw(p, scene) for p in added for scene in examples.backgrounds.get(p.digest, ())]
    if field:
        wanted = (len(lab) + len(draws)) * recipe.field_share / (1 - recipe.field_share)
        repeats = min(max(1, round(wanted / len(field))), _MOST_REPEATS)
        draws += [Draw(photo) for photo in field] * repeats
    return lab, draws


def epoch_length(examples: Examples, recipe: Recipe) -> int:
    lab, fixed = _showings(examples.train, examples, recipe)
    return len(lab) + len(fixed)


def draw_epoch(examples: Examples, recipe: Recipe, rng: np.random.Generator) -> list[Draw]:
    """What a task repeats takes the place of other photos, so that an epoch gets no longer."""
    photos = examples.train
    for task in tasks_of(examples.labels):
        photos = task.repeated(photos)
    lab, fixed = _showings(photos, examples, recipe)
    draws = _composited(lab, examples, recipe, rng) + fixed
    return [draws[index] for index in rng.permutation(len(draws))[: epoch_length(examples, recipe)]]


def without_learned(
    draws: list[Draw], learned: Mapping[str, bool], recipe: Recipe, rng: np.random.Generator
) -> list[Draw]:
    """A learned photo's gradient is near zero. Some stay, so that forgetting shows."""
    known = [place for place, draw in enumerate(draws) if learned.get(draw.key)]
    count = min(int(recipe.skip_learned * len(known)), len(draws) - _FEWEST_DRAWS)
    skipped = set(rng.choice(known, count, replace=False).tolist()) if count > 0 else set()
    return [draw for place, draw in enumerate(draws) if place not in skipped]
