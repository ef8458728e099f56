"""Pairs of photos of one class that were taken one after the other."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from leaflab.data.audit.fingerprint import Fingerprints
from leaflab.data.audit.names import Frame, time_in_name
from leaflab.data.records import ListedPhoto

_FRAMES_APART = 3
_SECONDS_APART = 20


def neighbour_pairs(
    photos: Sequence[ListedPhoto], frames: Mapping[int, Frame], prints: Fingerprints
) -> list[tuple[int, int]]:
    """The most alike first, so that a long run is cut where the leaf changes."""
    pairs = {*_by_frame(photos, frames, prints), *_by_time(photos, prints)}
    colours = prints["colours"]
    return sorted(pairs, key=lambda pair: (-float(colours[pair[0]] @ colours[pair[1]]), pair))


def _by_frame(
    photos: Sequence[ListedPhoto], frames: Mapping[int, Frame], prints: Fingerprints
) -> Iterator[tuple[int, int]]:
    runs = defaultdict(list)
    for index, frame in frames.items():
        runs[frame.series, photos[index].disease].append((frame.number, index))
    for (series, _), run in runs.items():
        run.sort()
        # Bare numbers are as often a download's order as a camera's.
        if not series.endswith("/") or _in_shooting_order([index for _, index in run], prints):
            yield from _close(run, _FRAMES_APART)


def _in_shooting_order(indices: list[int], prints: Fingerprints) -> bool:
    colours = prints["colours"][indices]
    next_door, far = (
        np.median(1 - (colours * np.roll(colours, step, axis=0)).sum(1))
        for step in (1, len(indices) // 2)
    )
    return bool(next_door < 0.6 * far)


def _by_time(photos: Sequence[ListedPhoto], prints: Fingerprints) -> Iterator[tuple[int, int]]:
    runs = defaultdict(list)
    for index, (photo, tagged) in enumerate(zip(photos, prints["taken"].tolist(), strict=True)):
        taken = time_in_name(photo.path) if math.isnan(tagged) else tagged
        if taken is not None:
            runs[photo.source, photo.disease].append((taken, index))
    for run in runs.values():
        yield from _close(sorted(run), _SECONDS_APART)


def _close(run: Sequence[tuple[float, int]], limit: float) -> Iterator[tuple[int, int]]:
    for (earlier, first), (later, second) in pairwise(run):
        if later - earlier <= limit:
            yield first, second
