"""Temperatures and thresholds, chosen on validation photos."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaflab.export.validation import UNLABELLED, Validation
from leaflab.inference.model_info import STRANGENESS, ModelInfo
from leaflab.inference.prediction import Floats, softmax

TEMPERATURES = np.geomspace(0.1, 10, 201)
WANTED_ACCURACY, WANTED_FIELD_ACCURACY = 0.98, 0.85  # of the answers that are `ok`
# Bounds that keep a small or a lucky validation part from choosing an extreme.
CONFIDENCES = np.arange(80, 96) / 100
MIN_STRANGENESS = 2.0
KNOWN_SHARE = 0.9


def fit_temperature(logits: Floats, labels: NDArray[np.int64]) -> float:
    logits, labels = logits[labels != UNLABELLED], labels[labels != UNLABELLED]
    right = np.arange(len(labels)), labels
    losses = [-np.log(softmax(logits / t)[right] + 1e-300).sum() for t in TEMPERATURES]
    # A pull towards 1: twenty photos without a mistake are no proof of certainty.
    return float(TEMPERATURES[np.argmin(losses + np.log(TEMPERATURES) ** 2)])


def choose_confidence(confidence: Floats, right: NDArray[np.bool_], wanted: float) -> float:
    """The lowest threshold above which the `wanted` share of the answers is right."""
    for threshold in CONFIDENCES:
        answered = right[confidence >= threshold]
        if answered.sum() >= wanted * len(answered):
            break
    return float(threshold)


def calibrated(info: ModelInfo, validation: Validation) -> ModelInfo:
    """The thresholds serve lab and field photos each, however few of one kind there are."""
    outputs, labels, field = validation.outputs, validation.labels, validation.field
    temperatures = {task: fit_temperature(outputs[task], labels[task]) for task in labels}
    probabilities = softmax(outputs["disease"] / temperatures["disease"])
    confidence, right = probabilities.max(1), probabilities.argmax(1) == labels["disease"]
    strangeness = outputs[STRANGENESS]
    both = ((~field, WANTED_ACCURACY), (field, WANTED_FIELD_ACCURACY))
    parts = [(part, wanted) for part, wanted in both if part.any()]
    limits = [np.quantile(strangeness[part], KNOWN_SHARE, method="higher") for part, _ in parts]
    unknown_above = max(MIN_STRANGENESS, *map(float, limits))
    known = strangeness <= unknown_above
    unsure_below = max(
        choose_confidence(confidence[part & known], right[part & known], wanted)
        for part, wanted in parts
    )
    return replace(
        info, temperatures=temperatures, unsure_below=unsure_below, unknown_above=unknown_above
    )
