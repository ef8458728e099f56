"""Draws to tensors. Photos stream from the store, so memory does not grow with their number."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from albumentations import ImageOnlyTransform
from torch import Tensor
from torch.utils.data import Dataset

from leaflab.composites.render import compose, lift
from leaflab.core.pixels import Pixels, to_network_input
from leaflab.core.records import PhotoFile, PlacedPhoto
from leaflab.training import scenery
from leaflab.training.augmentation import Reframe, Relight, camera_changes
from leaflab.training.draws import Draw, Examples
from leaflab.training.stage import Recipe

NO_GRADE = -1
_BYTES_FOR_LEAVES = 400_000_000  # lifting a leaf costs more than pasting it, so some are kept
_FOLIAGES = 60  # each is drawn once, and then cropped anew like any background
Batch = tuple[Tensor, dict[str, Tensor]]  # uint8 pixels, and class numbers for each task


@dataclass(frozen=True)
class Order:
    """All that decides a batch, so that any worker, or a resumed run, makes the same one."""

    draws: Sequence[Draw]
    size: tuple[int, int]
    seed: int | None = None  # None for validation, which is not augmented


class Batches(Dataset[Batch]):
    def __init__(self, examples: Examples, recipe: Recipe) -> None:
        self.store, self.mask, self.labels = examples.store, examples.mask, examples.labels
        self.strength, self.composite_light = recipe.augmentation, recipe.composite_light
        self.spare_bytes = _BYTES_FOR_LEAVES
        self._leaves: dict[str, Pixels] = {}
        self.varied_scenes, self.backgrounds = recipe.varied_scenes, examples.backgrounds
        pasted = (photo for photo in examples.train if photo.digest in examples.backgrounds)
        self._healthy = [photo for photo in pasted if photo.disease in self.labels.healthy]
        self._foliages: dict[int, Pixels] = {}

    def _leaf(self, photo: PlacedPhoto) -> Pixels:
        if (leaf := self._leaves.get(photo.digest)) is None:
            leaf = lift(self.store.pixels(photo), self.mask(photo))
            if leaf.nbytes <= self.spare_bytes:
                self._leaves[photo.digest] = leaf
                self.spare_bytes -= leaf.nbytes
        return leaf

    def _foliage(self, number: int) -> Pixels:
        """Of healthy leaves, which show no symptom that could be taken for the photo's."""
        if number not in self._foliages:
            rng = np.random.default_rng(number)
            chosen = rng.integers(len(self._healthy), size=scenery.FOLIAGE_LEAVES)
            photos = [self._healthy[index] for index in chosen]
            ground = self.store.pixels(self.backgrounds[photos[0].digest][0])
            self._foliages[number] = scenery.foliage(list(map(self._leaf, photos)), ground, rng)
        return self._foliages[number]

    def _varied_background(self, planned: PhotoFile, rng: np.random.Generator) -> Pixels:
        chance = rng.random()
        if chance < scenery.SHEET_SHARE:
            return scenery.sheet(rng)
        if chance < scenery.SHEET_SHARE + scenery.FOLIAGE_SHARE and self._healthy:
            return self._foliage(int(rng.integers(_FOLIAGES)))
        return self.store.pixels(planned)

    def _augmented(self, draws: Sequence[Draw], size: tuple[int, int], seed: int) -> list[Pixels]:
        rng = np.random.default_rng(seed)
        reframe = {whole: Reframe(self.strength, size, whole) for whole in (False, True)}
        lab_light, field_light = (Relight(self.strength, n) for n in (1, self.composite_light))
        camera = camera_changes(self.strength)
        # Compose would mix in the loader's worker, and with it the machine's number of cores.
        changes: list[ImageOnlyTransform] = [*reframe.values(), lab_light, field_light, *camera]
        for change in changes:
            change.set_random_seed(int(rng.integers(2**32)))

        def render(draw: Draw) -> Pixels:
            graded = draw.photo.severity is not None
            if draw.background is None:
                image = reframe[graded](image=self.store.pixels(draw.photo))["image"]
            else:
                leaves = [self._leaf(photo) for photo in (draw.photo, *draw.companions)]
                # Foliage would change the share of lesions that a grade stands for.
                if self.varied_scenes and not graded:
                    background = self._varied_background(draw.background, rng)
                    scene = compose(leaves, background, size, graded, rng)
                    image = scenery.as_shot_outdoors(scene, rng)
                else:
                    image = compose(leaves, self.store.pixels(draw.background), size, graded, rng)
            for change in (field_light if draw.background else lab_light, *camera):
                image = change(image=image)["image"]
            return np.asarray(image)

        return [render(draw) for draw in draws]

    def __getitem__(self, order: Order) -> Batch:
        photos = [draw.photo for draw in order.draws]
        if order.seed is None:
            images = [to_network_input(self.store.pixels(photo), *order.size) for photo in photos]
        else:
            images = self._augmented(order.draws, order.size, order.seed)
        targets = {"disease": [self.labels.classes.index(photo.disease) for photo in photos]}
        if self.labels.severity:
            targets["severity"] = [NO_GRADE if p.severity is None else p.severity for p in photos]
        return torch.from_numpy(np.stack(images)), {k: torch.tensor(v) for k, v in targets.items()}


def _single_threaded(_worker: int = 0) -> None:
    # The pictures are small, and OpenCV's threads would fight PyTorch's.
    cv2.setNumThreads(0)


class Loader:
    """One pool of workers for all epochs: starting a pool takes longer than an epoch on a GPU."""

    def __init__(self, batches: Batches, device: torch.device) -> None:
        _single_threaded()
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = min(cores // 8 if device.type == "cpu" else max(0, cores - 1), 14)
        batches.spare_bytes //= max(1, workers)
        self._orders: list[Order] = []
        self._loader = torch.utils.data.DataLoader(
            batches,
            batch_size=None,
            sampler=self._orders,
            num_workers=workers,
            worker_init_fn=_single_threaded,
            persistent_workers=workers > 0,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # or the loader would use up the dropout's random numbers
        )
        self._device = device

    def __call__(self, orders: Sequence[Order]) -> Iterator[Batch]:
        self._orders[:] = orders
        for pixels, targets in self._loader:
            moved = {k: v.to(self._device, non_blocking=True) for k, v in targets.items()}
            yield pixels.to(self._device, non_blocking=True), moved
