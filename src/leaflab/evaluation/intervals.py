"""The 95 % interval of an accuracy, where photos of one leaf are not independent."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit


def accuracy_interval(correct: NDArray[np.bool_], groups: ArrayLike) -> tuple[float, float]:
    """Wilson's interval, at the sample size that the spread between groups implies.

    A bootstrap over groups would collapse to a point when every answer is right.
    """
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0, 1.0
    accuracy = float(correct.mean())
    residuals = np.bincount(members, correct - accuracy)
    variance = len(sizes) / (len(sizes) - 1) * (residuals**2).sum() / len(correct) ** 2
    if variance > 0:
        count = min(len(correct), accuracy * (1 - accuracy) / variance)
    else:  # no spread to go by, so a group counts as one photo
        count = len(correct) ** 2 / (sizes**2).sum()
    doubt = stdtrit(len(sizes) - 1, 0.975) ** 2 / count
    centre = (accuracy + doubt / 2) / (1 + doubt)
    radius = math.sqrt(doubt * accuracy * (1 - accuracy) + doubt**2 / 4) / (1 + doubt)
    return float(np.clip(centre - radius, 0, accuracy)), float(
        np.clip(centre + radius, accuracy, 1)
    )
