"""Draws to tensors. Photos stream from the store, so memory does not grow with their number."""

import copy
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from leaflab.composites.render import compose, lift
from leaflab.core.pixels import Pixels, needs_turn, to_network_input
from leaflab.core.records import PhotoFile, PlacedPhoto
from leaflab.core.threads import core_count
from leaflab.tasks.task import BLEND, OUTDOORS, PARTNER, tasks_of
from leaflab.training import scenery
from leaflab.training.augmentation import Reframe, blended, light_changes
from leaflab.training.draws import Draw, Examples
from leaflab.training.stage import Recipe

_BYTES_FOR_LEAVES = 400_000_000  # lifting a leaf costs more than pasting it, so some are kept
_FOLIAGES = 60  # each is drawn once, and then cropped anew like any background
Batch = tuple[Tensor, dict[str, Tensor]]  # uint8 pixels, and each task's targets
Size = tuple[int, int]
Maps = dict[str, Pixels]  # the targets of per-pixel tasks
Shown = tuple[Pixels, Maps]


@dataclass(frozen=True)
class Order:
    """All that decides a batch, so that any worker, or a resumed run, makes the same one."""

    draws: Sequence[Draw]
    size: Size
    seed: int | None = None  # None for validation, which is not augmented


class Batches(Dataset[Batch]):
    def __init__(self, examples: Examples, recipe: Recipe) -> None:
        self.store, self.mask, self.labels = examples.store, examples.mask, examples.labels
        self.strength, self.composite_light = recipe.augmentation, recipe.composite_light
        self.mixup = recipe.mixup
        self.examples = examples
        self.tasks, self.whole = tasks_of(self.labels), examples.needs_whole_leaf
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

    def _pasted(self, draw: Draw, size: Size, maps: Maps, rng: np.random.Generator) -> Shown:
        assert draw.background
        leaves = [self._leaf(photo) for photo in (draw.photo, *draw.companions)]
        # Foliage would change the share of lesions that a label stands for.
        if self.varied_scenes and not self.whole(draw.photo):
            background = self._varied_background(draw.background, rng)
            return scenery.as_shot_outdoors(compose(leaves, background, size, False, rng), rng), {}
        background, whole = self.store.pixels(draw.background), self.whole(draw.photo)

        def pasted_alike(marks: Pixels) -> Pixels:
            """Each code is pasted as a colour on black, with the photo's own random numbers."""
            codes = np.flatnonzero(cv2.calcHist([marks], [0], None, [255], [1, 256])) + 1
            codes = np.resize(codes, 3).astype(np.uint8)
            planes = cv2.merge([255 * (marks == code).view(np.uint8) for code in codes])
            leaf = lift(np.asarray(planes), self.mask(draw.photo))
            a, b, c = cv2.split(compose([leaf], 0 * background, size, whole, copy.deepcopy(rng)))
            strongest = np.where((a >= b) & (a >= c), codes[0], np.where(b >= c, *codes[1:]))
            return strongest * (cv2.add(cv2.add(a, b), c) > 127)

        maps = {task: pasted_alike(marks) for task, marks in maps.items()}
        return compose(leaves, background, size, whole, rng), maps

    def _augmenter(self, size: Size, rng: np.random.Generator) -> Callable[[Draw, Shown], Shown]:
        reframe = {whole: Reframe(self.strength, size, whole) for whole in (False, True)}
        lab, outdoor = (light_changes(self.strength, n) for n in (1, self.composite_light))
        # Compose would mix in the loader's worker, and with it the machine's number of cores.
        for change in (*reframe.values(), *lab, *outdoor):
            change.set_random_seed(int(rng.integers(2**32)))

        def render(draw: Draw, shown: Shown) -> Shown:
            if draw.background:
                image, maps = self._pasted(draw, size, shown[1], rng)
            else:
                change = reframe[self.whole(draw.photo)]
                change.add_targets(dict.fromkeys(shown[1], "mask"))
                maps = change(image=shown[0], **shown[1])
                image = maps.pop("image")
            for change in outdoor if draw.background else lab:
                image = change(image=image)["image"]
            return image, maps

        return render

    def _unchanged(self, draw: Draw, shown: Shown, size: Size) -> Shown:
        pixels, maps = shown
        turns, nearest = int(needs_turn(pixels, *size)), cv2.INTER_NEAREST_EXACT
        return to_network_input(pixels, *size), {
            task: np.asarray(cv2.resize(np.rot90(marks, turns), size[::-1], interpolation=nearest))
            for task, marks in maps.items()
        }

    def __getitem__(self, order: Order) -> Batch:
        size, rng = order.size, None if order.seed is None else np.random.default_rng(order.seed)
        render = self._augmenter(size, rng) if rng else partial(self._unchanged, size=size)
        images, rows = [], []
        for draw in order.draws:
            pixels = self.store.pixels(draw.photo)
            row = {t.name: t.training_target(draw.photo, pixels, self.examples) for t in self.tasks}
            image, maps = render(draw, (pixels, {name: v for name, v in row.items() if np.ndim(v)}))
            images.append(image)
            rows.append(row | maps)

        def stacked(name: str, shape: Any) -> Tensor:
            kind = np.uint8 if shape else np.int64
            return torch.from_numpy(np.stack([np.full(shape, row[name], kind) for row in rows]))

        targets = {t.name: stacked(t.name, size if t.per_pixel else ()) for t in self.tasks}
        photos = [draw.photo for draw in order.draws]
        targets[OUTDOORS] = torch.tensor([photo.outdoors for photo in photos])
        if rng and self.mixup:
            free = [photo.outdoors and not self.whole(photo) for photo in photos]
            images, *blend = blended(images, np.flatnonzero(free), self.mixup, rng)
            targets[PARTNER], targets[BLEND] = map(torch.from_numpy, blend)
        return torch.from_numpy(np.stack(images)), targets


def _single_threaded(_worker: int = 0) -> None:
    # The pictures are small, and OpenCV's threads would fight PyTorch's.
    cv2.setNumThreads(0)


class Loader:
    """One pool of workers for all epochs: starting a pool takes longer than an epoch on a GPU."""

    def __init__(self, batches: Batches, device: torch.device) -> None:
        _single_threaded()
        cores = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = min(cores // 8 if device.type == "cpu" else max(0, cores - 1), 14)
        batches.spare_bytes //= max(1, workers)
        multiprocessing.set_forkserver_preload([__name__])  # or each worker imports torch anew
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
        ahead = self._device.type == "cuda"  # on MPS such a copy can deliver garbage
        for pixels, targets in self._loader:
            moved = {k: v.to(self._device, non_blocking=ahead).long() for k, v in targets.items()}
            yield pixels.to(self._device, non_blocking=ahead), moved
