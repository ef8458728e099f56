"""Figures from true and predicted classes. Rows of a confusion matrix are the true classes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

CALIBRATION_BINS = 10


def confusion_matrix(truth: Integers, answers: Integers, size: int) -> Integers:
    return np.bincount(truth * size + answers, minlength=size * size).reshape(size, size)


@dataclass(frozen=True)
class ClassScores:
    photos: Integers
    precision: Floats
    recall: Floats
    f1: Floats

    @classmethod
    def of(cls, confusion: Integers) -> "ClassScores":
        right, photos, answered = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        return cls(
            photos,
            precision=right / answered.clip(1),
            recall=right / photos.clip(1),
            f1=2 * right / (photos + answered).clip(1),
        )

    def macro(self) -> dict[str, float]:
        """Over the classes that have photos: field photos often cover only some."""
        scores = {"f1": self.f1, "precision": self.precision, "recall": self.recall}
        return {f"macro_{name}": float(s[self.photos > 0].mean()) for name, s in scores.items()}


def _kappa(confusion: Integers, costs: Integers) -> dict[str, float]:
    """Cohen's: 0 for a guesser, whatever the classes' number and sizes. Empty where undefined."""
    by_chance = np.outer(confusion.sum(1), confusion.sum(0)) / confusion.sum()
    chance_cost = (costs * by_chance).sum()
    return {"kappa": float(1 - (costs * confusion).sum() / chance_cost)} if chance_cost else {}


def class_metrics(confusion: Integers) -> dict[str, float]:
    return _kappa(confusion, 1 - np.eye(len(confusion), dtype=np.int64))


def grade_metrics(confusion: Integers) -> dict[str, float]:
    """The share within one grade, and quadratic-weighted kappa."""
    distance = np.abs(np.subtract(*np.indices(confusion.shape)))
    within_one = float(confusion[distance <= 1].sum() / confusion.sum())
    return {"within_one": within_one, **_kappa(confusion, distance**2)}


@dataclass(frozen=True)
class Calibration:
    """Mean confidence against accuracy, in those bins of equal width that hold photos."""

    photos: Integers
    confidence: Floats
    accuracy: Floats

    @classmethod
    def of(cls, confidence: Floats, correct: NDArray[np.bool_]) -> "Calibration":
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
    return float(np.clip(centre - radius, 0, accuracy)), float(
        np.clip(centre + radius, accuracy, 1)
    )
