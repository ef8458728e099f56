import pytest
import torch

from leaflab.tasks.task import OUTDOORS, UNLABELLED, Lesson, all_tasks, smoothed_cross_entropy


@pytest.mark.parametrize("classes", [2, 5, 14])
def test_label_smoothing_is_the_maize_papers_formula(classes):
    torch.manual_seed(0)
    logits, targets = torch.randn(8, classes), torch.randint(classes, (8,))
    wanted = torch.full((8, classes), 0.1 / (classes - 1))
    wanted[range(8), targets] = 0.9
    expected = -(wanted * logits.softmax(1).log()).sum(1)
    torch.testing.assert_close(smoothed_cross_entropy(logits, targets, 0.1), expected)


@pytest.mark.parametrize("grades", [[1, UNLABELLED, 0], [UNLABELLED] * 3])
def test_the_loss_skips_missing_grades(grades):
    torch.manual_seed(0)
    logits = torch.randn(3, 2)
    graded = [-logits.log_softmax(1)[n, grade] for n, grade in enumerate(grades) if grade >= 0]
    lesson = Lesson(None, {"severity": torch.ones(2)}, smoothing=0)
    loss = all_tasks()["severity"].loss(logits, {"severity": torch.tensor(grades)}, lesson)
    assert loss.item() == pytest.approx(sum(graded) / max(1, len(graded)))


def test_a_field_photos_label_is_forgiven_as_in_generalised_cross_entropy():
    logits = torch.tensor([[3.0, 0, 1]] * 2, requires_grad=True)
    targets = {"disease": torch.tensor([1, 1]), OUTDOORS: torch.tensor([1, 0])}
    lesson = Lesson(None, {"disease": torch.ones(3)}, smoothing=0, forgiveness=0.5)
    field, lab = logits.softmax(1)[:, 1]
    losses = all_tasks()["disease"].loss(logits, targets, lesson), (1 - field**0.5) - lab.log() / 2
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in losses))


def test_a_rare_class_weighs_more():
    weights = all_tasks()["disease"].weights([0] * 3 + [1, 2] * 12, 3, balance=0.5)
    assert weights[0] / weights[1] == pytest.approx(2)
    assert weights @ [3, 12, 12] == pytest.approx(27)
