import numpy as np
import pytest

from leaflab.export.calibration import (
    UNLABELLED,
    Validation,
    calibrated,
    choose_confidence,
    fit_temperature,
)
from leaflab.tasks.task import softmax


@pytest.mark.parametrize("temperature", [0.5, 3])
def test_finds_the_temperature_that_made_the_labels(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 5))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    labels[::7] = UNLABELLED
    assert fit_temperature(logits * temperature, labels) == pytest.approx(temperature, rel=0.08)


def test_a_few_right_answers_are_no_proof_of_certainty():
    logits, labels = 3 * np.eye(3)[[0, 1, 2] * 3], np.array([0, 1, 2] * 3)
    assert 0.91 < softmax(logits / fit_temperature(logits, labels)).max() < 0.99


def test_the_threshold_is_the_lowest_that_keeps_out_the_mistakes():
    confidence = np.linspace(0.5, 1, 501)
    assert choose_confidence(confidence, confidence > 0.875, 0.99) == 0.88


def test_a_few_field_photos_are_not_outvoted_by_many_lab_photos(predictor):
    field = np.arange(420) >= 400
    labels = np.arange(420) % 3
    outputs = {"disease": 5 * np.eye(3)[labels], "strangeness": np.where(field, 6.0, 1.0)}
    info = calibrated(predictor.info, Validation(outputs, {"disease": labels}, field))
    assert info.kinds[0].unknown_above == 6
