"""Temperatures and thresholds for each kind of photo, chosen on validation photos.

A validation part often shows only a few dozen leaves, and one odd leaf could move a threshold to
an extreme. So each share that is counted there is drawn towards the share that the calibrated
probabilities promise, the more the fewer leaves there are.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leaflab.inference.model_info import Kind
from leaflab.tasks.disease import TASK as DISEASE
from leaflab.tasks.task import UNLABELLED, Floats, softmax

TEMPERATURES = np.geomspace(0.1, 10, 201)
SHORTLIST_LIMITS = np.geomspace(0.5, 0.005, 200)
SHORTLIST_HOLDS = 0.9
PROMISE_LEAVES = 30  # a count on this many leaves weighs as much as the promise
STRICTEST_CONFIDENCE, BEST_ACCURACY = 0.95, 0.98


@dataclass(frozen=True)
class Aim:
    accuracy: float  # of the `ok` answers, at least
    loosest_confidence: float
    usual_share: float  # of the photos: stranger ones are at best `unsure`
    known_share: float  # stranger ones are `unknown`


AIMS = {"lab": Aim(0.98, 0.7, 0.94, 0.97), "field": Aim(0.82, 0.5, 0.65, 0.92)}


@dataclass(frozen=True)
class Validation:
    """A row for each photo."""

    logits: dict[str, Floats]
    labels: dict[str, NDArray[np.int64]]
    strangeness: Floats
    leaves: NDArray[Any]

    def part(self, rows: NDArray[np.bool_]) -> Self:
        logits = {task: values[rows] for task, values in self.logits.items()}
        labels = {task: values[rows] for task, values in self.labels.items()}
        return type(self)(logits, labels, self.strangeness[rows], self.leaves[rows])


def calibrate(name: str, photos: Validation, training_strangeness: Floats) -> Kind:
    aim = AIMS[name]
    temperatures = {t: fit_temperature(photos.logits[t], photos.labels[t]) for t in photos.labels}
    chances = softmax(photos.logits[DISEASE.name] / temperatures[DISEASE.name])
    truth = photos.labels[DISEASE.name]
    confidence, right = chances.max(1), chances.argmax(1) == truth

    shares, count = (aim.usual_share, aim.known_share), len(truth)
    limits = np.quantile(training_strangeness, shares)
    if count:
        seen = np.quantile(photos.strangeness, shares)
        limits = np.average([seen, limits], 0, _weights(photos.leaves))
    unsure_above, unknown_above = limits.tolist()
    usual = photos.strangeness <= unsure_above

    # An `ok` answer must also halve the mistakes, which asks more of a good model in the field.
    halved = 1 - (~right).sum() / max(1, count) / 2
    aim = replace(aim, accuracy=float(np.clip(halved, aim.accuracy, BEST_ACCURACY)))
    unsure_below = choose_confidence(confidence[usual], right[usual], photos.leaves[usual], aim)
    doubted = ~usual | (confidence < unsure_below)
    shortlist_above = choose_shortlist(chances[doubted], truth[doubted], photos.leaves[doubted])
    return Kind(name, temperatures, unsure_below, unknown_above, unsure_above, shortlist_above)


def fit_temperature(logits: Floats, labels: NDArray[np.int64]) -> float:
    logits, labels = logits[labels != UNLABELLED], labels[labels != UNLABELLED]
    right = np.arange(len(labels)), labels
    losses = [-np.log(softmax(logits / t)[right] + 1e-300).sum() for t in TEMPERATURES]
    # A pull towards 1: twenty photos without a mistake are no proof of certainty.
    return float(TEMPERATURES[np.argmin(losses + np.log(TEMPERATURES) ** 2)])


def choose_confidence(
    confidence: Floats, right: NDArray[np.bool_], leaves: NDArray[Any], aim: Aim
) -> float:
    """The lowest threshold above which some answers lie, and enough of them are right."""
    for percent in range(round(100 * aim.loosest_confidence), round(100 * STRICTEST_CONFIDENCE)):
        ok = confidence >= percent / 100
        if ok.any() and _share(right[ok], confidence[ok], leaves[ok]) >= aim.accuracy:
            return percent / 100
    return STRICTEST_CONFIDENCE


def choose_shortlist(chances: Floats, truth: NDArray[np.int64], leaves: NDArray[Any]) -> float:
    """The highest probability down to which the names hold the truth often enough."""
    if not len(truth):
        return (1 - SHORTLIST_HOLDS) / 2
    best = chances == chances.max(1, keepdims=True)
    for limit in SHORTLIST_LIMITS:
        listed = best | (chances >= limit)
        held, promised = listed[np.arange(len(truth)), truth], (chances * listed).sum(1)
        if _share(held, promised, leaves) >= SHORTLIST_HOLDS:
            break
    return float(limit)


def _share(counted: NDArray[np.bool_], promised: Floats, leaves: NDArray[Any]) -> float:
    return float(np.average([counted.mean(), promised.mean()], weights=_weights(leaves)))


def _weights(leaves: NDArray[Any]) -> tuple[int, int]:
    return len(np.unique(leaves)), PROMISE_LEAVES
