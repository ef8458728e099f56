"""Pairs of photos that may be copies, found without comparing every pair in full."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from leaflab.audit.fingerprint import KEYPOINTS, THUMBNAIL, Fingerprints
from leaflab.audit.overlay import Affine

_SMALL = 16
_BLOCK = 512  # photos compared at once, which bounds the memory
_TABLES = 12
_INDEX_BITS = 2**28 - 1
_NEAR_BITS = 48  # of a descriptor's 256
_MOST_PARTNERS = 4  # for each photo, so that the work grows no faster than their number
_LEAST_VOTES = 3

_LAST = THUMBNAIL - 1
_ORIENTATIONS = [
    (swap, down, across) for swap in (False, True) for down in (1, -1) for across in (1, -1)
]


def same_frame_pairs(prints: Fingerprints) -> Iterator[tuple[int, int, Affine]]:
    """Each photo with the earlier one most like it, whatever their size, mirroring or turn."""
    small = np.array([_details(grey) for grey in prints["grey"]])
    # A mirror only flips the signs of cosine coefficients, and a quarter turn transposes them.
    spectra = np.abs([cv2.dct(image)[:12, :12] for image in small])
    turned = spectra.transpose(0, 2, 1)
    keys = (np.triu(spectra + turned) + np.tril(abs(spectra - turned), -1)).reshape(len(small), -1)
    keys -= keys.mean(0)
    keys /= keys.std(0) + 1e-6
    keys /= np.linalg.norm(keys, axis=1, keepdims=True) + 1e-6
    for start in range(1, len(keys), _BLOCK):
        stop = min(start + _BLOCK, len(keys))
        likeness = keys[start:stop] @ keys[:stop].T
        likeness[:, start:][np.triu_indices(stop - start)] = -np.inf
        nearest, block = likeness.argmax(1), small[start:stop]
        fits = np.array(
            [
                (
                    (block.transpose(0, 2, 1) if swap else block)[:, ::down, ::across]
                    * small[nearest]
                ).sum((1, 2))
                for swap, down, across in _ORIENTATIONS
            ]
        )
        for row in np.flatnonzero(fits.max(0) > 0.75):
            yield (
                start + int(row),
                int(nearest[row]),
                _affine(*_ORIENTATIONS[fits[:, row].argmax()]),
            )


def _details(grey: NDArray[np.uint8]) -> NDArray[Any]:
    small = cv2.resize(grey.astype(np.float32), (_SMALL, _SMALL), interpolation=cv2.INTER_AREA)
    details = small - cv2.blur(small, (5, 5))
    return np.asarray(details / (cv2.norm(details) + 1e-6))


def _affine(swap: bool, down: int, across: int) -> Affine:
    x, y = ((0, 1), (1, 0)) if swap else ((1, 0), (0, 1))
    rows = [[sign * a, sign * b, _LAST * (sign < 0)] for sign, (a, b) in ((across, x), (down, y))]
    return np.array(rows, float)


def keypoint_pairs(prints: Fingerprints) -> list[tuple[int, int, bool]]:
    """Pairs that share several keypoints, the likeliest first, and whether one is mirrored.

    Descriptors meet only where a sample of their bits sorts them side by side.
    """
    filled = np.arange(KEYPOINTS) < prints["keypoints"][:, None, None]
    owner, mirrored, point = np.nonzero(np.repeat(filled, 2, axis=1))
    descriptors = prints["descriptors"][owner, mirrored, point]
    words = descriptors.view(np.uint64)
    votes = []
    for table in range(_TABLES):
        # One sort of plain integers, whose low bits carry the index, is far quicker than argsort.
        sample = descriptors.take((table + np.arange(8)[::-1] * 11) % 32, axis=1)
        keys = sample.view("<i8").ravel() & ~_INDEX_BITS | np.arange(len(words))
        order = np.sort(keys) & _INDEX_BITS
        ranked = words.take(order, axis=0)
        for step in (1, 2):
            bits = np.bitwise_count(ranked[:-step] ^ ranked[step:])
            distance = bits[:, 0].astype(np.int16) + bits[:, 1] + bits[:, 2] + bits[:, 3]
            near = np.flatnonzero(distance <= _NEAR_BITS)
            a, b = np.sort([order[near], order[near + step]], axis=0)
            pair = (owner[a] * len(prints) + owner[b]) * 2 + (mirrored[a] ^ mirrored[b])
            votes.append((pair * KEYPOINTS + point[a])[owner[a] != owner[b]])
    ballots = np.sort(np.concatenate(votes))
    ballots = ballots[np.diff(ballots, prepend=-1) > 0]  # one vote for each keypoint
    pairs, counts = np.unique(ballots // KEYPOINTS, return_counts=True)
    pairs, counts = pairs[counts >= _LEAST_VOTES], counts[counts >= _LEAST_VOTES]

    chosen, partners = [], [0] * len(prints)
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        first, second = divmod(pair // 2, len(prints))
        if min(partners[first], partners[second]) < _MOST_PARTNERS:
            partners[first] += 1
            partners[second] += 1
            chosen.append((first, second, bool(pair % 2)))
    return chosen
