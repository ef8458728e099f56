import numpy as np
import pytest
from sklearn import metrics as reference

from leaflab.evaluation.metrics import (
    Calibration,
    ClassScores,
    accuracy_interval,
    class_metrics,
    confusion_matrix,
    grade_metrics,
)
from leaflab.tracking.stage import failed_gates


@pytest.mark.parametrize("seed", range(10))
def test_figures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth = random.choice([0, 1, 3, 4], 60)  # no photo of class 2, as in a field part
    answers = np.where(random.random(60) < 0.6, truth, random.integers(0, 4, 60))
    confusion = confusion_matrix(truth, answers, 5)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        truth, answers, labels=[0, 1, 3, 4], average="macro", zero_division=0
    )
    kappa = reference.cohen_kappa_score(truth, answers, labels=range(5), weights="quadratic")

    assert (confusion == reference.confusion_matrix(truth, answers, labels=range(5))).all()
    assert ClassScores.of(confusion).macro() == pytest.approx(
        {"macro_precision": precision, "macro_recall": recall, "macro_f1": f1}
    )
    assert grade_metrics(confusion) == pytest.approx(
        {"kappa": kappa, "within_one": (abs(truth - answers) <= 1).mean()}
    )


def test_a_guesser_has_no_kappa_however_skewed_the_classes():
    assert class_metrics(np.array([[90, 0], [10, 0]])) == {"kappa": 0}
    assert class_metrics(np.array([[20, 5], [10, 15]]))["kappa"] == pytest.approx(0.4)


def test_kappa_is_left_out_where_there_is_one_grade():
    assert grade_metrics(np.array([[0, 0], [0, 7]])) == {"within_one": 1}


def test_calibration_error_weighs_bins_by_their_photos():
    confidence = np.array([1.0, 0.92, 0.96, 0.55])
    correct = np.array([True, True, False, True])
    expected = 3 / 4 * (0.96 - 2 / 3) + 1 / 4 * 0.45
    assert Calibration.of(confidence, correct).error == pytest.approx(expected)


def test_the_interval_of_single_photos_is_wilsons():
    correct = np.arange(1000) < 900
    assert accuracy_interval(correct, np.arange(1000)) == pytest.approx((0.8798, 0.9171), abs=2e-4)


@pytest.mark.parametrize("right", [40, 50])
def test_copies_of_each_photo_do_not_narrow_the_interval(right):
    correct, groups = np.arange(50) < right, np.arange(50)
    low, high = accuracy_interval(correct, groups)
    assert accuracy_interval(correct.repeat(8), groups.repeat(8)) == pytest.approx((low, high))
    assert low < 0.95


def test_the_interval_covers_the_truth_when_a_leafs_photos_fail_together():
    random = np.random.default_rng(0)
    covered = []
    for _ in range(1000):
        sizes = random.integers(1, 21, 30)
        correct = random.random(sizes.sum()) < random.beta(1.8, 0.2, 30).repeat(sizes)
        low, high = accuracy_interval(correct, np.arange(30).repeat(sizes))
        covered.append(low <= 0.9 <= high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_one_group_says_nothing():
    assert accuracy_interval(np.ones(9, bool), ["leaf"] * 9) == (0, 1)


def test_gates_name_the_figure_and_the_threshold():
    metrics = {"val": {"disease": {"accuracy": 0.6, "macro_f1": 0.25}}}
    gates = {"val.disease.accuracy": 0.6, "val.disease.macro_f1": 0.5, "val.severity.kappa": 0}
    assert failed_gates(metrics, gates) == [
        "val.disease.macro_f1 is 0.2500, below its gate of 0.5",
        "val.severity.kappa has a gate of 0, but this run has no such figure",
    ]
