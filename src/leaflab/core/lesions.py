"""Lesion maps, which call each pixel ground, leaf or lesion, and what they measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from leaflab.core.lesion_regions import Flags, regions
from leaflab.core.pixels import Pixels, needs_turn

LesionMap = NDArray[np.uint8]
Logits = NDArray[np.floating[Any]]  # (3, height, width)

GROUND, LEAF, LESION = range(3)
CLEAR = 3  # only in labels: no lesion, but nobody said whether it is leaf or ground
UNLABELLED = 255

MOST_ON_HEALTHY = 0.02  # a larger share contradicts the answer `healthy`
LEAST_LEAF = 0.01  # of the frame
LEAST_LESION = 0.0002  # of the leaf; smaller specks add to the share, but are not counted
# Of the leaf's width, along one side of the frame. An oval has then lost 3 % of its area.
MOST_CONTACT = 0.5
FULL_FRAME = 0.85  # leaves whose box fills less of the frame get a closer look
LEAST_BESIDE_LARGEST = 0.08  # of its area; anything smaller is a crumb and no leaf
# How far a grade's share may lie from the measured one: this ratio, once the floor is added.
SHARE_SPREAD, SHARE_FLOOR = 0.12, 0.02
LEAST_EVIDENCE = 0.01  # so that a bad measurement can't overrule a sure grade

_LESION_TINT, _OUTLINE = (255, 0, 200), (0, 220, 255)  # no leaf or lesion has these colours


@dataclass(frozen=True)
class Measure:
    share: float | None = None
    lesions: int | None = None
    fault: Literal["no_leaf", "cut_off"] | None = None  # why there are no figures


def share_of(found: LesionMap) -> float:
    """Lesions as a share of the whole leaf, lesions included."""
    leaf, lesion = (int(np.count_nonzero(found == code)) for code in (LEAF, LESION))
    return lesion / max(1, leaf + lesion)


def most_likely(logits: Logits) -> LesionMap:
    """`argmax(0)`, which numpy takes ten times as long over."""
    ground, leaf, lesion = logits
    return (np.maximum(leaf, lesion) > ground) * (1 + (lesion > leaf).view(np.uint8))


def measure(logits: Logits) -> Measure:
    found = most_likely(logits)
    leaf = found != GROUND
    if (area := np.count_nonzero(leaf)) < LEAST_LEAF * leaf.size:
        return Measure(fault="no_leaf")
    if is_cut_off(leaf):
        return Measure(fault="cut_off")
    count = np.count_nonzero(regions(found == LESION)[1] >= LEAST_LESION * area)
    return Measure(share_of(found), int(count))


def is_cut_off(leaf: Flags) -> bool:
    """A leaf may touch the frame, as it does in a tight crop."""
    return any(
        np.count_nonzero(view[edge]) > MOST_CONTACT * np.count_nonzero(view.any(0))
        for view in (leaf, leaf.T)
        for edge in (0, -1)
    )


def grade_evidence(share: float, limits: Sequence[float]) -> NDArray[np.float64]:
    """For each grade, the log of the chance that the true share lies within its limits."""
    beyond = np.log((share + SHARE_FLOOR) / (np.array(limits) + SHARE_FLOOR)) / SHARE_SPREAD
    above = np.array([1, *(1 / (1 + np.exp(-beyond))), 0])
    return np.log(LEAST_EVIDENCE - np.diff(above))


def upright_map(logits: Logits, pixels: Pixels) -> LesionMap:
    """The network's answer as a map of the photo that it was given."""
    if needs_turn(pixels, *logits.shape[1:]):
        logits = np.rot90(logits, -1, (1, 2))
    size = pixels.shape[1], pixels.shape[0]
    planes = [Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR) for plane in logits]
    return most_likely(np.stack([np.asarray(plane) for plane in planes]))


def leaf_window(logits: Logits, pixels: Pixels) -> tuple[slice, slice] | None:
    """The photo's rows and columns that hold its leaves; None if that is nearly all of them."""
    found = most_likely(logits)
    found = np.rot90(found, -1) if needs_turn(pixels, *found.shape) else found
    numbers, areas = regions(found != GROUND)
    leaves = np.array([False, *(areas >= LEAST_BESIDE_LARGEST * areas.max())])[numbers]
    spans = [np.flatnonzero(leaves.any(axis))[[0, -1]] + [0, 1] for axis in (1, 0)]
    if np.diff(spans).prod() >= FULL_FRAME * found.size:
        return None
    rows, columns = (
        slice(first * side // cells, -(-end * side // cells))
        for (first, end), side, cells in zip(spans, pixels.shape, found.shape, strict=False)
    )
    return rows, columns


def resized_map(found: LesionMap, shape: Sequence[int]) -> LesionMap:
    return np.array(Image.fromarray(found).resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def lesion_overlay(pixels: Pixels, found: LesionMap) -> Image.Image:
    """The photo with the leaf outlined, and its lesions outlined and tinted."""
    picture, lesion = pixels.copy(), found == LESION
    picture[lesion] = 0.7 * pixels[lesion] + 0.3 * np.array(_LESION_TINT)
    picture[_rim(lesion | (found == LEAF))] = _OUTLINE
    picture[_rim(lesion)] = _LESION_TINT
    return Image.fromarray(picture)


def _rim(marked: Flags) -> Flags:
    wide = np.pad(marked, 1)
    return marked & ~(wide[2:, 1:-1] & wide[:-2, 1:-1] & wide[1:-1, 2:] & wide[1:-1, :-2])
