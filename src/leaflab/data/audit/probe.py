"""How much of the class the background gives away: a guess from 8 border pixels (Noyan 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaflab.data.records import AuditedPhoto

_MOST_PHOTOS = 3000
_VOTERS = 9


@dataclass(frozen=True)
class Probe:
    """Accuracies are means over the classes, so that chance is the same for any imbalance."""

    chance: float
    by_photo: float  # with a photo's siblings among those learned from, as in a random split
    by_leaf: float


def probe_borders(photos: Sequence[AuditedPhoto], borders: NDArray[np.uint8]) -> Probe | None:
    """Each photo's class as its nearest neighbours vote. None where there is too little to ask."""
    chosen = [index for index, photo in enumerate(photos) if not photo.field]
    chosen = sorted(chosen or range(len(photos)), key=lambda i: photos[i].digest)[:_MOST_PHOTOS]
    classes, labels = np.unique([photos[i].disease for i in chosen], return_inverse=True)
    if len(classes) < 2 or len(chosen) <= 2 * _VOTERS:
        return None
    groups = np.unique([photos[i].group for i in chosen], return_inverse=True)[1]

    # A backdrop's tint says more than its brightness, which shadows change.
    colours = borders[chosen].reshape(-1, 8, 3).astype(np.float32)
    grey = colours.mean(2, keepdims=True)
    tint = np.median(colours - grey, axis=1)
    features = np.hstack([grey[..., 0], np.sort(grey[..., 0]), tint, tint, tint, tint])
    features = (features - features.mean(0)) / (features.std(0) + 1e-3)
    distances = (features**2).sum(1) - 2 * features @ features.T

    def accuracy(hidden: NDArray[Any]) -> float:
        distances[hidden] = np.inf
        voters = labels[distances.argpartition(_VOTERS, axis=1)[:, :_VOTERS]]
        sizes = np.bincount(labels)
        votes = np.eye(len(classes))[voters].sum(1) / sizes
        return float((np.bincount(labels, votes.argmax(1) == labels) / sizes).mean())

    by_photo = accuracy(np.eye(len(chosen), dtype=bool))
    return Probe(1 / len(classes), by_photo, accuracy(groups[:, None] == groups))
