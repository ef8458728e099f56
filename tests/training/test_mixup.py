import dataclasses

import pytest
import torch

from leaflab.tasks.task import BLEND, PARTNER, Lesson, all_tasks
from leaflab.training.batches import Batches, Order
from leaflab.training.draws import Draw


def batches(examples, make_settings, seed=0):
    order = Order([Draw(photo) for photo in examples.train[::2]], (32, 32), seed)
    return (Batches(examples, make_settings(mixup=mixup).recipe)[order] for mixup in (0, 1))


def test_field_photos_are_blended_with_each_other_as_their_targets_say(
    make_examples, make_settings
):
    examples = make_examples()
    photos = [p.model_copy(update={"plain": n % 4 == 0}) for n, p in enumerate(examples.train)]
    (plain, _), (mixed, targets) = batches(
        dataclasses.replace(examples, train=photos), make_settings
    )
    shares = targets[BLEND].view(-1, 1, 1, 1) / 100
    expected = plain.float().lerp(plain[targets[PARTNER]].float(), shares)
    torch.testing.assert_close(mixed.float(), expected, atol=0.51, rtol=0)
    assert not shares[::2].any() and 0.1 < shares[1::2].mean() < shares.max() <= 0.5
    assert (targets[PARTNER][1::2] % 2).all()


@pytest.mark.parametrize(("graded", "seed"), [(True, 0), (False, None)])
def test_graded_and_validation_photos_are_never_blended(make_examples, make_settings, graded, seed):
    (plain, _), (mixed, _) = batches(make_examples(graded), make_settings, seed)
    assert torch.equal(plain, mixed)


def test_a_blend_costs_as_its_two_labels_do():
    logits = torch.tensor([[2.0, 0, 1], [0, 1, 0]])
    targets = {"disease": [0, 2], PARTNER: [1, 1], BLEND: [30, 0]}
    lesson = Lesson(None, {"disease": torch.ones(3)}, smoothing=0)
    loss = all_tasks()["disease"].loss(
        logits, {k: torch.tensor(v) for k, v in targets.items()}, lesson
    )
    wanted = torch.tensor([[0.7, 0, 0.3], [0, 0, 1]])
    torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(logits, wanted))
