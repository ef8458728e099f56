import numpy as np
import pytest

from leaflab.export.calibration import (
    AIMS,
    STRICTEST_CONFIDENCE,
    Validation,
    calibrate,
    choose_confidence,
    fit_temperature,
)
from leaflab.tasks.task import UNLABELLED, softmax


def drawn(photos, sharpness, seed):
    """Logits, and labels that follow their probabilities."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, sharpness, (photos, 8))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(1)


def kind_for(name, logits, labels):
    calm = np.zeros(len(labels))
    photos = Validation({"disease": logits}, {"disease": labels}, calm, np.arange(len(labels)))
    return calibrate(name, photos, np.linspace(-1, 1, 50))


@pytest.mark.parametrize("temperature", [0.5, 3])
def test_finds_the_temperature_that_made_the_labels(temperature):
    logits, labels = drawn(3000, 2, 0)
    labels[::7] = UNLABELLED
    assert fit_temperature(logits * temperature, labels) == pytest.approx(temperature, rel=0.08)


def test_a_few_right_answers_are_no_proof_of_certainty():
    logits, labels = 3 * np.eye(3)[[0, 1, 2] * 3], np.array([0, 1, 2] * 3)
    assert 0.91 < softmax(logits / fit_temperature(logits, labels)).max() < 0.99


def test_the_threshold_is_the_lowest_that_keeps_out_the_mistakes():
    confidence = np.linspace(0.5, 1, 5001)
    assert choose_confidence(confidence, confidence > 0.875, np.arange(5001), AIMS["lab"]) == 0.88


@pytest.mark.parametrize("name", AIMS)
def test_a_model_with_no_confident_answer_gets_the_strictest_threshold(name):
    confidence, right = np.full(200, 0.3), np.arange(200) < 60
    assert choose_confidence(confidence, right, np.arange(200), AIMS[name]) == STRICTEST_CONFIDENCE


def test_ok_answers_and_shortlists_keep_their_promises_on_new_photos():
    logits, labels = drawn(1500, 2.5, 0)
    kind = kind_for("field", 2 * logits, labels)
    logits, labels = drawn(5000, 2.5, 1)
    chances = softmax(2 * logits / kind.temperatures["disease"])
    ok = chances.max(1) >= kind.unsure_below
    assert (chances.argmax(1) == labels)[ok].mean() == pytest.approx(0.83, abs=0.03)
    listed = chances >= kind.shortlist_above
    assert listed[np.arange(5000), labels][~ok].mean() == pytest.approx(0.9, abs=0.03)
    assert listed.sum(1).mean() < 3.5


def test_a_kind_without_validation_photos_gets_cautious_thresholds():
    kind = kind_for("field", np.zeros((0, 8)), np.zeros(0, int))
    assert kind.temperatures["disease"] == pytest.approx(1)
    assert kind.unsure_below == STRICTEST_CONFIDENCE
    assert 0 < kind.unsure_above < kind.unknown_above < 1
