import re
from pathlib import Path

import pytest

from leaflab.core.errors import plain_errors
from leaflab.training.teacher import Teacher
from leaflab.training.train import train
from tests.training.trainings import interrupt_after, same_weights


@pytest.mark.parametrize("recipe", [{}, {"optimizer": "sgd", "schedule": "constant"}])
def test_a_resumed_training_ends_as_an_unbroken_one(
    make_examples, make_settings, tmp_path, monkeypatch, capsys, recipe
):
    given = make_settings(epochs=3, **recipe), make_examples()
    unbroken = train(*given, tmp_path / "unbroken")
    interrupt_after(1, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train(*given, tmp_path)
    capsys.readouterr()
    resumed = train(*given, tmp_path)
    assert "epoch 1/3" not in capsys.readouterr().out
    assert same_weights(resumed.model, unbroken.model)
    assert resumed.summary.history == unbroken.summary.history
    assert train(*given, tmp_path).summary == resumed.summary


@pytest.mark.parametrize("change", ["settings", "inputs", "a torn file"])
def test_another_trainings_checkpoint_is_not_resumed(
    make_examples, make_settings, tmp_path, monkeypatch, capsys, change
):
    settings, examples = make_settings(), make_examples()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(1, patch)
        train(settings, examples, tmp_path)
    capsys.readouterr()
    if change == "settings":
        settings = make_settings(weight_decay=0.01)
    if change == "a torn file":
        [file] = tmp_path.iterdir()
        file.write_bytes(file.read_bytes()[:5000])
    train(settings, examples, tmp_path, inputs="other" * (change == "inputs"))
    assert "epoch 1/2" in capsys.readouterr().out


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's always full file")
def test_a_full_disk_is_named_and_costs_no_finished_epoch(
    make_examples, make_settings, tmp_path, monkeypatch, capsys
):
    given = make_settings(epochs=3), make_examples(), tmp_path
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(1, patch)
        train(*given)
    write = Path.write_bytes
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="the disk is full"):
        patch.setattr(Path, "write_bytes", lambda _, content: write(Path("/dev/full"), content))
        with plain_errors():
            train(*given)
    capsys.readouterr()
    train(*given)
    assert re.findall(r"epoch (\d)/", capsys.readouterr().out) == ["2", "3"]


def test_a_student_resumes_to_the_same_weights(
    make_examples, make_settings, teacher_file, tmp_path, monkeypatch
):
    examples = make_examples(graded=True)
    given, teacher = (make_settings(), examples), Teacher(teacher_file, examples.labels, [])
    unbroken = train(*given, tmp_path / "unbroken", teacher)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(1, patch)
        train(*given, tmp_path, teacher)
    assert same_weights(train(*given, tmp_path, teacher).model, unbroken.model)
