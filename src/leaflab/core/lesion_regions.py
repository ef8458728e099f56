"""Connected regions of a map. scipy.ndimage would double the time that one prediction takes."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]


def regions(marked: Flags) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each marked pixel's region, from 1, and each region's area. Corners connect."""
    height, width = marked.shape
    # Runs along the rows, with a blank after each row so that none continues into the next.
    flat = np.pad(marked, ((0, 0), (0, 1))).ravel()
    starts, ends = np.flatnonzero(np.diff(flat, prepend=False)).reshape(-1, 2).T
    first = np.searchsorted(ends, starts - width - 1)
    touching = np.searchsorted(starts, ends - width - 1, side="right") - first
    lower = np.repeat(np.arange(len(starts)), touching)
    upper = np.arange(len(lower)) + np.repeat(first + touching - touching.cumsum(), touching)

    root = np.arange(len(starts))
    while (root[lower] != root[upper]).any():
        pairs = np.sort([root[lower], root[upper]], axis=0)
        np.minimum.at(root, pairs[1], pairs[0])
        while (root[root] != root).any():
            root = root[root]
    region = np.unique(root, return_inverse=True)[1]
    numbers = np.zeros((height, width), np.intp)
    numbers[marked] = np.repeat(region + 1, ends - starts)
    return numbers, np.bincount(region, ends - starts).astype(np.intp)
