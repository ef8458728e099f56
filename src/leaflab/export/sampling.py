"""Bounded samples of a part, so that export takes no longer for 50,000 photos than for 5,000."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice, zip_longest

from leaflab.data.records import PlacedPhoto


def random_sample(photos: Iterable[PlacedPhoto], limit: int) -> list[PlacedPhoto]:
    """Digests are as good as a shuffle, and the same on every machine."""
    return sorted(photos, key=lambda photo: (photo.digest, photo.path))[:limit]


def even_sample(photos: list[PlacedPhoto], limit: int) -> list[PlacedPhoto]:
    """Takes turns among the classes, and lab and field, so that no rare kind is missed."""
    kinds = defaultdict(list)
    for photo in random_sample(photos, len(photos)):
        kinds[photo.disease, photo.field].append(photo)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*kinds.values()))), limit))
