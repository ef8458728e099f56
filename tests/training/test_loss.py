import dataclasses

import pytest
import torch

from leaflab.training.batches import NO_GRADE
from leaflab.training.loss import class_weights, label_loss, smoothed_cross_entropy
from leaflab.training.muon import orthogonalised


@pytest.mark.parametrize("classes", [2, 5, 14])
def test_label_smoothing_is_the_maize_papers_formula(classes):
    torch.manual_seed(0)
    logits, targets = torch.randn(8, classes), torch.randint(classes, (8,))
    wanted = torch.full((8, classes), 0.1 / (classes - 1))
    wanted[range(8), targets] = 0.9
    expected = -(wanted * logits.softmax(1).log()).sum(1)
    torch.testing.assert_close(smoothed_cross_entropy(logits, targets, 0.1), expected)


@pytest.mark.parametrize("grades", [[1, NO_GRADE, 0], [NO_GRADE] * 3])
def test_the_loss_is_the_mean_of_both_tasks_and_skips_missing_grades(grades):
    torch.manual_seed(0)
    logits = {"disease": torch.randn(3, 4), "severity": torch.randn(3, 2)}
    targets = {"disease": torch.tensor([0, 3, 1]), "severity": torch.tensor(grades)}
    disease = -logits["disease"].log_softmax(1)[range(3), targets["disease"]].mean()
    graded = [-logits["severity"].log_softmax(1)[n, g] for n, g in enumerate(grades) if g >= 0]
    severity = sum(graded) / max(1, len(graded))
    loss = label_loss(logits, targets, torch.ones(4), smoothing=0)
    torch.testing.assert_close(loss, (disease + severity) / 2)


def test_a_rare_class_weighs_more(make_examples):
    examples = make_examples()
    skewed = dataclasses.replace(examples, train=examples.train[9:])
    weights = class_weights(skewed, balance=0.5)
    assert weights[0] / weights[1] == pytest.approx(2)
    assert (weights * torch.tensor([3, 12, 12])).sum() == pytest.approx(27)


@pytest.mark.parametrize("shape", [(2, 8, 30), (1, 30, 8)])
def test_muon_updates_are_nearly_orthogonal(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(50 * torch.randn(shape)))
    assert 0.6 < values.min() <= values.max() < 1.25
