"""How far a figure and a confidence can be trusted. The tasks own the figures themselves."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Calibration:
    """Mean confidence against accuracy, in those bins of equal width that hold photos.

    scikit-learn's curve gives no counts, which the error needs as weights.
    """

    photos: Integers
    confidence: Floats
    accuracy: Floats

    @classmethod
    def of(cls, confidence: NDArray[np.floating], correct: NDArray[np.bool_]) -> Calibration:
        edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
        _, bins, photos = np.unique(
            np.digitize(confidence, edges), return_inverse=True, return_counts=True
        )
        return cls(
            photos, np.bincount(bins, confidence) / photos, np.bincount(bins, correct) / photos
        )

    @property
    def error(self) -> float:
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.photos))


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
    low, high = np.clip([centre - radius, centre + radius], [0, accuracy], [accuracy, 1])
    return float(low), float(high)
