"""From listed photos to audited ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaflab.audit.fingerprint import Fingerprints, fingerprint_photos
from leaflab.audit.ground import Probe, probe_borders
from leaflab.audit.groups import group_photos
from leaflab.core.records import AuditedPhoto, LeftOut, ListedPhoto
from leaflab.core.store import PhotoStore


@dataclass(frozen=True)
class Findings:
    photos: list[AuditedPhoto]
    left_out: list[LeftOut]
    probe: Probe | None


@dataclass(frozen=True)
class Inspection:
    store: PhotoStore
    listed: list[ListedPhoto]
    prints: Fingerprints
    unreadable: dict[int, str]

    @classmethod
    def of(cls, listed: Sequence[ListedPhoto], store: PhotoStore) -> Inspection:
        # In the order of content, so that no finding depends on the order of files.
        ordered = sorted(listed, key=lambda photo: (photo.digest, photo.source, photo.path))
        return cls(store, ordered, *fingerprint_photos(ordered, store))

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
        photos = group_photos([self.listed[index] for index in kept], prints, self.store)
        probe = probe_borders(photos, prints["border"])
        return Findings(sorted(photos, key=lambda p: (p.source, p.path)), left_out, probe)
