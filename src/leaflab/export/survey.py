"""One pass of the network over a bounded sample of photos, for all that export fits and chooses."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from leaflab.core.devices import autocast, choose_precision
from leaflab.core.lesion_regions import Flags
from leaflab.core.pixels import Pixels
from leaflab.core.records import PlacedPhoto, in_turns, random_sample
from leaflab.core.threads import map_in_order
from leaflab.export.cues import cues_of
from leaflab.inference.camera import blurred, compressed, cropped, relit
from leaflab.inference.leaves import leaf_pixels
from leaflab.models.leafnet import LeafNet
from leaflab.tasks.disease import TASK as DISEASE
from leaflab.training.folding import fold_norms
from leaflab.training.processes import keep_freed_memory

BATCH_SIZE = 16
DEPTHS = 2  # the last maps of the backbone that describe a photo
MIN_KIND_SHARE, MIN_KIND_PHOTOS = 0.2, 30  # a kind needs either; fewer are likely misjudged


@dataclass(frozen=True)
class Survey:
    """A row for each photo."""

    views: list[Tensor]  # the mean features at each depth
    cues: Tensor
    logits: dict[str, Tensor]
    heat_weights: Tensor  # (classes, channels of the last map)


def views_of(maps: Sequence[Tensor]) -> list[Tensor]:
    return [found.float().mean((2, 3)) for found in maps[-DEPTHS:]]


def quick_copy(model: LeafNet, device: torch.device) -> LeafNet:
    """Laid out as for training, which the exported graph must not be."""
    quick: Any = copy.deepcopy(model)
    if device.type == "cpu":
        fold_norms(quick)
        keep_freed_memory()
    return quick.to(device, memory_format=torch.channels_last)


def survey(
    model: LeafNet, network_input: Callable[[int], Pixels], diseases: Sequence[int]
) -> Survey:
    """`network_input` takes a photo's place in `diseases`."""
    device = model.mean.device
    inputs = map_in_order(network_input, range(len(diseases)))
    random = torch.Generator().manual_seed(0)
    views, cues, logits, heat_weights = [], [], [], torch.zeros(())
    for labels in torch.tensor(diseases).split(BATCH_SIZE):
        pixels = torch.from_numpy(np.stack(list(islice(inputs, len(labels))))).to(device)
        with torch.no_grad():
            with autocast(device, choose_precision(device)):
                maps = model.maps(pixels)
            views.append([view.cpu() for view in views_of(maps)])
            cues.append(cues_of(pixels).cpu())
            logits.append(model.classify(model.backbone.embed(maps[-1].float())))
        heat_weights = heat_weights + _heat_weights(model, maps[-1].float(), labels, random)
    return Survey(
        [torch.cat(parts) for parts in zip(*views, strict=True)],
        torch.cat(cues),
        {task: torch.cat([batch[task] for batch in logits]).cpu() for task in logits[0]},
        torch.nn.functional.normalize(heat_weights),
    )


def _heat_weights(model: LeafNet, maps: Tensor, labels: Tensor, random: torch.Generator) -> Tensor:
    """A class's heat weights are its score's gradient, summed over that class's photos.

    So the exported graph needs no backward pass. For a linear head they are exactly CAM's. Other
    heads level off at a sure answer, where the gradient says nothing, or even the opposite; so it
    is taken on the way from no features to the photo's, as in integrated gradients.
    """
    maps = maps * torch.rand(len(maps), 1, 1, 1, generator=random).to(maps.device)
    logits = model.classify(model.backbone.embed(maps.requires_grad_()))[DISEASE.name]
    own_class = torch.eye(logits.shape[1])[labels].to(maps.device)
    (gradient,) = torch.autograd.grad(logits, maps, own_class)
    return (own_class.T @ gradient.mean((2, 3))).cpu()


def retaken(pixels: Pixels, seed: int) -> Pixels:
    """The photo as another camera might have taken it, in other light."""
    random = np.random.default_rng(seed)
    if random.random() < 0.25 and (leaf := leaf_pixels(pixels)) is not None and leaf.any():
        pixels = _on_a_sheet(pixels, leaf, random)
    elif random.random() < 0.5:
        pixels = cropped(pixels, random.uniform(0.65, 1), random.random())
    warmth = random.uniform(-0.2, 0.2) * np.array([1, 0, -1]) + random.uniform(-0.04, 0.04, 3)
    pixels = relit(
        np.rot90(pixels, int(random.integers(4))), np.exp(random.uniform(-0.45, 0.25) + warmth)
    )
    if random.random() < 0.5:
        pixels = blurred(pixels, random.uniform(0.4, 1.4))
    return compressed(pixels, int(random.integers(35, 90))) if random.random() < 0.3 else pixels


def _on_a_sheet(pixels: Pixels, leaf: Flags, random: np.random.Generator) -> Pixels:
    """On the even, shadowless ground of a scanner, perhaps with more of it in view."""
    paper = np.uint8(random.integers(170, 256))
    rows, columns = (max(0, round(side * random.uniform(-0.15, 0.2))) for side in leaf.shape)
    laid = np.where(leaf[..., None], pixels, paper)
    return np.pad(laid, ((rows, rows), (columns, columns), (0, 0)), constant_values=paper)


def kinds_of(photos: Sequence[PlacedPhoto]) -> list[str]:
    """As the data set says, where it marks any field photo, or else by each photo's ground."""
    marked = any(photo.field for photo in photos)
    kinds = ["field" if (photo.field if marked else not photo.plain) else "lab" for photo in photos]
    rare, common = sorted(("lab", "field"), key=kinds.count)
    enough = kinds.count(rare) >= min(MIN_KIND_PHOTOS, MIN_KIND_SHARE * len(kinds))
    return kinds if enough else [common] * len(kinds)


def even_sample(photos: Iterable[PlacedPhoto], limit: int) -> list[PlacedPhoto]:
    """Takes turns among the classes, and lab and field, so that no rare kind is missed."""
    kinds = defaultdict(list)
    for photo in random_sample(photos):
        kinds[photo.disease, photo.field, photo.plain].append(photo)
    return in_turns(kinds.values(), limit)
