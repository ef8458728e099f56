"""Temperatures and thresholds, chosen on validation photos."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaflab.export.validation import UNLABELLED, Validation
from leaflab.inference.model_info import STRANGENESS, ModelInfo
from leaflab.inference.prediction import Floats, softmax

TEMPERATURES = np.geomspace(0.1, 10, 201)
WANTED_ACCURACY = 0.985
MIN_CONFIDENCE, MAX_CONFIDENCE = 0.5, 0.9
KNOWN_SHARE = 0.95


def fit_temperature(logits: Floats, labels: NDArray[np.int64]) -> float:
    logits, labels = logits[labels != UNLABELLED], labels[labels != UNLABELLED]
    if not len(labels):
        return 1.0
    # Platt's targets: 20 photos without a mistake are no proof of certainty.
    doubt = 1 / (len(labels) + 2)
    targets = np.full(logits.shape, doubt / max(logits.shape[1] - 1, 1))
    targets[np.arange(len(labels)), labels] = 1 - doubt
    losses = [-(targets * np.log(softmax(logits / t) + 1e-300)).sum() for t in TEMPERATURES]
    return float(TEMPERATURES[np.argmin(losses)])


def choose_confidence(confidence: Floats, right: NDArray[np.bool_]) -> float:
    for threshold in np.linspace(MIN_CONFIDENCE, MAX_CONFIDENCE, 41):
        answered = right[confidence >= threshold]
        if answered.sum() >= WANTED_ACCURACY * len(answered):
            return float(threshold)
    return MAX_CONFIDENCE


def calibrated(info: ModelInfo, validation: Validation) -> ModelInfo:
    outputs, labels = validation.outputs, validation.labels
    temperatures = {task: fit_temperature(outputs[task], labels[task]) for task in labels}
    probabilities = softmax(outputs["disease"] / temperatures["disease"])
    right = probabilities.argmax(1) == labels["disease"]
    return replace(
        info,
        temperatures=temperatures,
        unsure_below=choose_confidence(probabilities.max(1), right),
        unknown_above=float(np.quantile(outputs[STRANGENESS], KNOWN_SHARE)),
    )
