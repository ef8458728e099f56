"""From U²-Net's coarse map to a mask that follows the leaf's edge, and whether it is trusted."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from leaflab.core.pixels import Pixels
from leaflab.masks.stage import TRUSTED

Plane = NDArray[Any]

_UNSURE_LOGIT = 1.7  # a probability between 0.15 and 0.85
# Lengths are in pixels of a photo scaled to this area.
WORKING_AREA = 192 * 192
_BAND = 5  # how far from the coarse edge colour may overrule the network
_BINS = (12, 32, 32)  # of L, a and b
_PLAIN_GROUND, _TISSUE_MARGIN = 0.25, 0.15  # in log(red or green / blue)


def cut_out(photo: Pixels, logits: Plane) -> tuple[Pixels, str]:
    """A soft mask of the photo's size from the network's coarse map, and the verdict on it."""
    height, width = photo.shape[:2]
    scale = (WORKING_AREA / (height * width)) ** 0.5
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    small = np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_AREA), np.uint8)
    logits = cv2.resize(logits, size, interpolation=cv2.INTER_CUBIC)

    coarse = logits > 0
    snapped = snap_to_edge(small, coarse) & ~cast_shadow(small)
    regained = cut_off_tissue(small, snapped)
    leaf = largest_piece(snapped | regained)

    area = max(leaf.sum(), 1)
    faults = {
        "empty": leaf.mean() < 0.03,
        "fills the frame": leaf.mean() > 0.95,
        "uncertain": (abs(logits) < _UNSURE_LOGIT).sum() > 0.3 * area,
        "fragmented": (coarse & ~leaf).sum() > 0.2 * area,
        "cuts off tissue": regained.sum() > 0.2 * area,
        "a lesion, not the leaf": _lies_on_a_leaf(small, leaf),
    }
    soft = cv2.resize(cv2.GaussianBlur(leaf.astype(np.uint8) * 255, (3, 3), 0.6), (width, height))
    verdict = next((fault for fault, found in faults.items() if found), TRUSTED)
    return np.asarray(soft, np.uint8), verdict


def _lies_on_a_leaf(photo: Pixels, mask: Plane) -> bool:
    """Where a leaf fills the frame, what stands out is its lesion: less green than the rest."""
    if not 0 < mask.mean() < 0.25:
        return False
    green = -cv2.cvtColor(photo, cv2.COLOR_RGB2Lab)[..., 1].astype(np.int16) + 128
    return bool(np.median(green[~mask]) > max(np.median(green[mask]), 0) + 4)


def snap_to_edge(photo: Pixels, coarse: Plane) -> Plane:
    """Near the edge, each pixel joins the side whose colours it shares."""
    inside = coarse.astype(np.uint8)
    depth: Plane = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    depth -= cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    lab = cv2.cvtColor(photo, cv2.COLOR_RGB2Lab)
    lightness = lab[..., 0].astype(np.intp) * _BINS[0] >> 8
    a, b = np.moveaxis(np.clip((lab[..., 1:].astype(np.intp) - 80) >> 2, 0, 31), 2, 0)
    bins = (lightness * _BINS[1] + a) * _BINS[2] + b
    odds = np.log(_density(bins[depth > _BAND]) / _density(bins[depth < -1]))
    votes = cv2.GaussianBlur(np.clip(odds, -3, 3)[bins], (0, 0), 0.8)
    return votes + depth * (3 / _BAND) > 0


def cast_shadow(photo: Pixels) -> Plane:
    """Colourless near-black, which U²-Net takes for leaf. Dead tissue is lighter, or brown."""
    red, green, blue = cv2.split(cv2.blur(photo, (3, 3)).astype(np.int16))
    black = (np.maximum(green, blue) < 26) & (red - blue < 6) & (green - blue < 10)
    return cv2.dilate(black.astype(np.uint8), np.ones((3, 3))) > 0  # with its blurred edge


def cut_off_tissue(photo: Pixels, leaf: Plane) -> Plane:
    """Patches beside the leaf that are far poorer in blue than the frame's rim, as tissue is."""
    red, green, blue = cv2.split(cv2.blur(photo, (3, 3)).astype(np.float32) + 25)
    yellowness = np.log(np.maximum(red, green) / blue)
    ground = rim(leaf.shape) & ~leaf
    # Among soil and other leaves, colour says nothing about what belongs to this one.
    if not ground.any() or (usual := np.quantile(yellowness[ground], 0.9)) > _PLAIN_GROUND:
        return np.zeros_like(leaf)
    # A shadow that the leaf tints is dark and green; a dark dead margin is brown.
    lit = (green > 0.7 * np.median(green[ground])) | (red > 1.25 * green)
    tissue = (yellowness > max(usual, 0) + _TISSUE_MARGIN) & lit
    patches = cv2.morphologyEx((tissue & ~leaf).astype(np.uint8), cv2.MORPH_OPEN, np.ones((4, 4)))
    patches = (cv2.dilate(patches, np.ones((7, 7))) > 0) & tissue
    count, pieces = cv2.connectedComponents((patches | leaf).astype(np.uint8))
    return (np.bincount(pieces[leaf], minlength=count) > 0)[pieces] & ~leaf


def largest_piece(mask: Plane) -> Plane:
    """With its holes filled: to a colour model, a pale lesion can look like the table."""
    # A thread left around a shadow would make a hole of it.
    solid = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    piece = np.zeros(mask.shape, np.uint8)
    if outlines:
        cv2.drawContours(piece, [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return piece > 0


def rim(shape: tuple[int, ...]) -> Plane:
    frame = np.ones(shape, bool)
    frame[4:-4, 4:-4] = False
    return frame


def _density(bins: Plane) -> Plane:
    counts: Plane = np.bincount(bins, minlength=np.prod(_BINS)).astype(np.float32) / max(
        len(bins), 1
    )
    by_lightness = counts.reshape(_BINS[0], -1)
    counts = cv2.GaussianBlur(by_lightness, (1, 3), 0.5).reshape(-1, _BINS[2])
    return cv2.GaussianBlur(counts, (3, 3), 0.6).ravel() + 1e-5
