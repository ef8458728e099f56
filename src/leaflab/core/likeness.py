"""Whether a model has learned from a photo, even one that was saved again since.

A look is the picture as 8 × 8 shades of grey. It survives re-encoding, resizing, mirroring and the
quarter turn that stripping EXIF causes, but not cropping or a change of brightness.
"""

import base64
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SIDE = 8
LOOK_LENGTH = 88  # in base 64; a digest is shorter
# In grey levels. Every cell must agree, or leaves on one fixed backdrop would look alike.
_WORST_CELL, _MEAN_CELL = 3, 1.0


class Pictured(Protocol):
    @property
    def digest(self) -> str: ...
    @property
    def look(self) -> str: ...  # empty where it is not known


def look_of(pixels: NDArray[np.uint8]) -> str:
    grey = Image.fromarray(pixels).convert("L").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
    return base64.urlsafe_b64encode(grey.tobytes()).decode()


def marks_of(photos: Iterable[Pictured]) -> set[str]:
    """What a model's `learned_from` holds of its training photos."""
    return {mark for photo in photos for mark in (photo.digest, photo.look) if mark}


def seen_before(photos: Sequence[Pictured], learned_from: Iterable[str]) -> list[bool]:
    """`learned_from` holds digests and looks, in any order."""
    marks = set(learned_from)
    looks = Looks(mark for mark in marks if len(mark) == LOOK_LENGTH)
    return [photo.digest in marks or bool(looks.like(photo.look)) for photo in photos]


class Looks:
    """Looks in the order of their brightness, so that few need comparing with another."""

    def __init__(self, looks: Iterable[str]) -> None:
        rows = sorted(((_cells(look), look) for look in looks), key=lambda row: row[0].sum())
        self._looks = [look for _, look in rows]
        self._cells = np.array([cells for cells, _ in rows]).reshape(-1, _SIDE * _SIDE)
        self._sorted_cells = np.sort(self._cells)
        self._means = self._cells.mean(1)

    def like(self, look: str) -> list[str]:
        """Those that show the same picture."""
        if not look:
            return []
        cells = _cells(look)
        start = self._means.searchsorted(cells.mean() - _MEAN_CELL)
        stop = self._means.searchsorted(cells.mean() + _MEAN_CELL, "right")
        gaps = abs(self._sorted_cells[start:stop] - np.sort(cells, None)).max(1)
        near = start + np.flatnonzero(gaps <= _WORST_CELL)
        if not len(near):
            return []
        turns = [np.rot90(side, turn).ravel() for side in (cells, cells.T) for turn in range(4)]
        gaps = abs(self._cells[near, None] - np.array(turns))
        fits = (gaps.max(2) <= _WORST_CELL) & (gaps.mean(2) <= _MEAN_CELL)
        return [self._looks[index] for index in near[fits.any(1)]]


def _cells(look: str) -> NDArray[np.int16]:
    shades = np.frombuffer(base64.urlsafe_b64decode(look), np.uint8)
    return shades.astype(np.int16).reshape(_SIDE, _SIDE)
