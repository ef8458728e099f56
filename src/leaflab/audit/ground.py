"""What lies around the leaf: whether it is a plain ground, and whether it gives the class away."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from leaflab.core.pixels import Pixels
from leaflab.core.records import AuditedPhoto, ListedPhoto

_SIDE, _RIM = 64, 5
_SMOOTH, _ONE_COLOUR = 24, 4  # in OpenCV's Lab levels
_PLAIN_SHARE = 0.4  # of the rim; the leaf and its shadow may take the rest
_PLAIN_SHARE_IF_EARTHY = 0.85  # blurred soil and foliage are smooth too, but seldom all round
_LEAST_OF_A_LAB = 1 / 3

_MOST_PHOTOS = 3000
_VOTERS = 9


def is_plain(pixels: Pixels) -> bool:
    """Whether much of the photo's rim is smooth and of one colour, as a table or a sheet is."""
    small = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
    rim = np.ones((_SIDE, _SIDE), bool)
    rim[_RIM:-_RIM, _RIM:-_RIM] = False
    roughness = cv2.morphologyEx(lab[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3)))
    colours = lab[rim & (roughness <= _SMOOTH)][:, 1:].astype(int) - 128
    red, yellow = colours.T
    earthy = (red < -5) | ((red > 4) & (yellow > 9))

    def share(chosen: NDArray[Any]) -> float:
        usual = np.median(chosen, axis=0) if len(chosen) else 0
        return float((abs(colours - usual).max(1) <= _ONE_COLOUR).sum() / rim.sum())

    other = colours[~earthy]
    return share(colours) >= _PLAIN_SHARE_IF_EARTHY or (
        min(len(other) / rim.sum(), share(other)) >= _PLAIN_SHARE
    )


def on_plain_ground(photos: Sequence[ListedPhoto], seen: Sequence[bool]) -> list[bool]:
    """A leaf that fills the frame hides its ground. Where the data tells lab from field, and the
    lab's photos are plain where one can see, the others are taken to be plain too."""
    lab = [plain for photo, plain in zip(photos, seen, strict=True) if not photo.field]
    trusted = len(lab) < len(photos) and sum(lab) >= _LEAST_OF_A_LAB * len(lab)
    return [
        plain or bool(photo.mask) or (trusted and not photo.field)
        for photo, plain in zip(photos, seen, strict=True)
    ]


@dataclass(frozen=True)
class Probe:
    """Accuracies are means over the classes, so that chance is the same for any imbalance."""

    chance: float
    by_photo: float  # with a photo's siblings among those learned from, as in a random split
    by_leaf: float

    @property
    def gives_away(self) -> bool:
        return self.by_leaf > self.chance + 0.1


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
