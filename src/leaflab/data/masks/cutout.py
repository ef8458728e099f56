"""One photo's finished mask, and whether it can be trusted."""

import cv2
import numpy as np

from leaflab.data.masks import refine
from leaflab.data.masks.refine import Plane
from leaflab.data.masks.verdicts import TRUSTED
from leaflab.imaging.decode import Pixels

_UNSURE_LOGIT = 1.7  # a probability between 0.15 and 0.85


def cut_out(photo: Pixels, logits: Plane) -> tuple[Pixels, str]:
    """A soft mask of the photo's size from the network's coarse map, and the verdict on it."""
    height, width = photo.shape[:2]
    scale = (refine.WORKING_AREA / (height * width)) ** 0.5
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    small = np.asarray(cv2.resize(photo, size, interpolation=cv2.INTER_AREA), np.uint8)
    logits = cv2.resize(logits, size, interpolation=cv2.INTER_CUBIC)

    coarse = logits > 0
    snapped = refine.snap_to_edge(small, coarse) & ~refine.cast_shadow(small)
    regained = refine.cut_off_tissue(small, snapped)
    leaf = refine.largest_piece(snapped | regained)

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
