import pytest

from leaflab.training import draws
from leaflab.training.teacher import Teacher
from leaflab.training.train import train
from tests.training.trainings import interrupt_after, same_weights


def photos_shown(trained):
    return round(trained.summary.photos_per_second * trained.summary.train_seconds)


@pytest.fixture
def skipping(make_settings, monkeypatch):
    monkeypatch.setattr(draws, "_FEWEST_DRAWS", 24)
    return make_settings(epochs=6, copies=4, learning_rate=0.005, skip_learned=0.5)


def test_learned_photos_are_skipped_and_a_resumed_training_knows_which(
    make_examples, skipping, tmp_path, monkeypatch
):
    unbroken = train(skipping, make_examples(), tmp_path / "unbroken")
    assert photos_shown(unbroken) < 0.95 * 6 * 4 * 36
    assert unbroken.summary.history[-1]["val_accuracy"] > 0.9
    interrupt_after(5, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train(skipping, make_examples(), tmp_path)
    assert same_weights(train(skipping, make_examples(), tmp_path).model, unbroken.model)


def test_a_student_skips_nothing(make_examples, skipping, teacher_file, tmp_path):
    examples = make_examples(graded=True)
    student = train(skipping, examples, tmp_path, Teacher(teacher_file, examples.labels, []))
    assert photos_shown(student) == 6 * 4 * 36
