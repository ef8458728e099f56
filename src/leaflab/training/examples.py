"""The photos that a training may see."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from leaflab.data.composites.plan import Composite
from leaflab.data.digests import digest_of
from leaflab.data.records import Labels, PhotoFile, PlacedPhoto
from leaflab.data.store import PhotoStore
from leaflab.imaging.decode import Pixels


@dataclass(frozen=True)
class Examples:
    labels: Labels
    train: Sequence[PlacedPhoto]
    val: Sequence[PlacedPhoto]
    backgrounds: Mapping[str, Sequence[PhotoFile]]  # by the digest of each leaf that is pasted
    store: PhotoStore
    mask: Callable[[PhotoFile], Pixels]

    @classmethod
    def gather(
        cls,
        labels: Labels,
        photos: Sequence[PlacedPhoto],
        composites: Sequence[Composite],
        store: PhotoStore,
        mask: Callable[[PhotoFile], Pixels],
    ) -> "Examples":
        """The test and field parts stop here, so nothing in training can depend on them."""
        return cls(
            labels,
            [photo for photo in photos if photo.split == "train"],
            [photo for photo in photos if photo.split == "val"],
            {composite.leaf.digest: composite.backgrounds for composite in composites},
            store,
            mask,
        )

    def digest(self) -> str:
        photos = [photo.model_dump_json() for photo in (*self.train, *self.val)]
        pasted = [(leaf, [b.digest for b in found]) for leaf, found in self.backgrounds.items()]
        content = [self.labels.model_dump(), self.store.photo_size, photos, pasted]
        return digest_of(json.dumps(content).encode())
