import numpy as np
import pytest

from leaflab.evaluation.metrics import Calibration, accuracy_interval
from leaflab.tasks.task import all_tasks
from leaflab.tracking.stage import failed_gates


def figures(task, confusion):
    truth, answers = np.indices(np.shape(confusion)).reshape(2, -1).repeat(np.ravel(confusion), 1)
    return all_tasks()[task].figures(truth, np.eye(len(confusion))[answers])


def test_a_guesser_has_no_kappa_however_skewed_the_classes():
    assert figures("disease", [[90, 0], [10, 0]])["kappa"] == 0
    assert figures("disease", [[20, 5], [10, 15]])["kappa"] == pytest.approx(0.4)


def test_kappa_is_left_out_where_there_is_one_grade():
    assert "kappa" not in figures("severity", [[0, 0], [0, 7]])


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
