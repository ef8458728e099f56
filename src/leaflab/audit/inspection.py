"""From listed photos to audited ones, and whether their borders give their class away."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaflab.audit.fingerprint import Fingerprints, fingerprint_photos
from leaflab.audit.groups import group_photos
from leaflab.core.records import AuditedPhoto, LeftOut, ListedPhoto
from leaflab.core.store import PhotoStore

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


@dataclass(frozen=True)
class Findings:
    photos: list[AuditedPhoto]
    left_out: list[LeftOut]
    probe: Probe | None


@dataclass(frozen=True)
class Inspection:
    listed: list[ListedPhoto]
    prints: Fingerprints
    unreadable: dict[int, str]

    @classmethod
    def of(cls, listed: Sequence[ListedPhoto], store: PhotoStore) -> "Inspection":
        # In the order of content, so that no finding depends on the order of files.
        ordered = sorted(listed, key=lambda photo: (photo.digest, photo.source, photo.path))
        return cls(ordered, *fingerprint_photos(ordered, store))

    @property
    def short_sides(self) -> list[int | None]:
        sides = np.minimum(self.prints["width"], self.prints["height"]).tolist()
        return [None if index in self.unreadable else side for index, side in enumerate(sides)]

    def findings(self, min_side: int) -> Findings:
        faults = self.unreadable | {
            index: f"its short side of {side} pixels is below audit.min_side"
            for index, side in enumerate(self.short_sides)
            if side is not None and side < min_side
        }
        left_out = [LeftOut(path=self.listed[i].path, reason=fault) for i, fault in faults.items()]
        left_out.sort(key=lambda file: file.path)
        kept = [index for index in range(len(self.listed)) if index not in faults]
        if not kept:
            return Findings([], left_out, None)
        prints = self.prints[kept] if faults else self.prints
        photos = group_photos([self.listed[index] for index in kept], prints)
        probe = probe_borders(photos, prints["border"])
        return Findings(sorted(photos, key=lambda p: (p.source, p.path)), left_out, probe)
