import dataclasses

import numpy as np
import pytest
import torch

from leaflab.core.errors import LeaflabError
from leaflab.core.likeness import look_of
from leaflab.models.registry import save_weights
from leaflab.training.start import Start
from leaflab.training.teacher import Teacher
from leaflab.training.train import train
from tests.training.trainings import answers, same_weights

BLOCK = np.full((6, 6, 1), 255)


def test_a_student_follows_its_teacher(make_examples, make_settings, teacher_file, tmp_path):
    examples = make_examples(graded=True)
    mislabelled = [photo.model_copy(update={"disease": "mould"}) for photo in examples.train]
    teacher = Teacher(teacher_file, examples.labels, examples.val)
    settings = make_settings(epochs=6, copies=4, learning_rate=0.005, balance=0)
    student = train(settings, dataclasses.replace(examples, train=mislabelled), tmp_path, teacher)
    agreement = answers(student.model, examples) == answers(teacher.model, examples)
    assert agreement.float().mean() > 0.8


def test_a_teacher_that_sees_part_of_a_batch_sees_the_field_photos(
    make_examples, make_settings, teacher_file, tmp_path
):
    examples = make_examples(graded=True)
    photos = [p.model_copy(update={"plain": p.disease != "healthy"}) for p in examples.train]
    teacher, seen = Teacher(teacher_file, examples.labels, []), []
    loss = teacher.loss
    teacher.loss = lambda pixels, *rest: seen.append(pixels) or loss(pixels, *rest)
    settings = make_settings(epochs=1, batch_size=36, taught=1 / 3)
    train(settings, dataclasses.replace(examples, train=photos), tmp_path, teacher)
    red, green, _ = torch.cat(seen).float().mean((1, 2)).T
    assert len(green) == 12 and (green > 1.5 * red).all()


def test_a_teacher_that_saw_held_out_photos_is_refused(make_examples, teacher_file):
    examples = make_examples(graded=True)
    moved = examples.train[0].model_copy(update={"split": "test"})
    with pytest.raises(LeaflabError, match="learnt from 1 photos"):
        Teacher(teacher_file, examples.labels, [moved])


def test_a_teacher_of_other_labels_is_refused(make_examples, teacher_file):
    with pytest.raises(LeaflabError, match="other classes or grades"):
        Teacher(teacher_file, make_examples().labels, [])


@pytest.mark.parametrize("guard", ["teacher", "start"])
def test_stripping_a_photos_tags_does_not_get_it_past_a_guard(
    make_examples, learnt, tmp_path, guard
):
    examples = make_examples(graded=True)
    look = look_of(np.kron(np.random.default_rng(0).random((8, 8, 3)), BLOCK).astype(np.uint8))
    card = learnt.card.model_copy(update={"learned_from": (look,)})
    save_weights(file := tmp_path / "weights.safetensors", learnt.model, card)
    stripped = [examples.val[0].model_copy(update={"look": look})]
    with pytest.raises(LeaflabError, match=f"train.{guard} learnt from 1 photos"):
        Start(file, stripped) if guard == "start" else Teacher(file, examples.labels, stripped)


def test_a_start_keeps_each_class_by_name_beside_a_new_one(
    make_examples, make_settings, learnt, teacher_file
):
    examples = make_examples(graded=True)
    labels = examples.labels.model_copy(update={"classes": ("a", *examples.labels.classes)})
    model = Start(teacher_file, []).model_for(make_settings(), labels)
    assert same_weights(model.backbone, learnt.model.backbone)
    assert same_weights(model.heads["severity"], learnt.model.heads["severity"])
    assert torch.equal(model.heads["disease"].weight[1:], learnt.model.heads["disease"].weight)


def test_a_start_hands_on_what_it_learned_from(
    make_examples, make_settings, learnt, teacher_file, tmp_path
):
    examples = make_examples(graded=True)
    fewer = dataclasses.replace(examples, train=examples.train[::2])
    start, settings = Start(teacher_file, []), make_settings(epochs=1, learning_rate=1e-5)
    trained = train(settings, fewer, tmp_path, start=start)
    assert trained.card.learned_from == learnt.card.learned_from
    assert trained.summary.history[0]["val_accuracy"] > 0.9


def test_a_start_of_another_network_names_its_model(make_examples, make_settings, teacher_file):
    settings = make_settings().model_copy(update={"options": {"lfn": True}})
    with pytest.raises(LeaflabError, match="-S model=tiny"):
        Start(teacher_file, []).model_for(settings, make_examples().labels)
