import dataclasses
import os
import pickle
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from leaflab.core.devices import choose_device
from leaflab.core.errors import LeaflabError, plain_errors
from leaflab.core.likeness import look_of
from leaflab.core.pixels import to_network_input
from leaflab.models.leafnet import Backbone
from leaflab.models.registry import load_weights, save_weights
from leaflab.training import draws, loop
from leaflab.training.checkpoint import Checkpoint
from leaflab.training.learner import Learner
from leaflab.training.stage import TrainingSummary
from leaflab.training.start import Start
from leaflab.training.teacher import Teacher
from leaflab.training.train import train

BLOCK = np.full((6, 6, 1), 255)


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def answers(model, examples):
    images = [to_network_input(examples.store.pixels(photo), 32, 32) for photo in examples.val]
    with torch.no_grad():
        return model(torch.stack([torch.tensor(image) for image in images]))["disease"].argmax(1)


def interrupt_after(epochs, monkeypatch):
    save = Checkpoint.save

    def save_then_stop(self, progress, finished):
        save(self, progress, finished)
        if len(progress.history) == epochs:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)


@pytest.fixture(scope="module")
def learnt(make_examples, make_settings, tmp_path_factory):
    settings = make_settings(epochs=6, copies=4, learning_rate=0.005)
    return train(settings, make_examples(graded=True), tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="module")
def teacher_file(learnt, tmp_path_factory):
    file = tmp_path_factory.mktemp("teacher") / "weights.safetensors"
    save_weights(file, learnt.model, learnt.card)
    return file


def test_both_heads_learn(learnt):
    last = learnt.summary.history[-1]
    assert last["val_accuracy"] > 0.9 and last["val_severity_accuracy"] > 0.9


def test_saved_weights_open_whole(learnt, teacher_file):
    model, card = load_weights(teacher_file)
    assert card == learnt.card and same_weights(model, learnt.model)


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


@pytest.mark.parametrize("schedule, sizes", [("anneal", [4, 4, 15]), ("constant", [15, 15, 15])])
def test_every_validation_photo_counts_where_the_figure_matters(
    make_examples, make_settings, tmp_path, monkeypatch, schedule, sizes
):
    monkeypatch.setattr(loop, "_CURVE_PHOTOS", 4)
    seen, validate = [], Learner.validate

    def counting(learner, batches):
        batches = list(batches)
        seen.append(sum(len(pixels) for pixels, _ in batches))
        return validate(learner, batches)

    monkeypatch.setattr(Learner, "validate", counting)
    train(make_settings(epochs=3, schedule=schedule), make_examples(), tmp_path)
    assert seen == sizes


def test_a_student_skips_nothing(make_examples, skipping, teacher_file, tmp_path):
    examples = make_examples(graded=True)
    student = train(skipping, examples, tmp_path, Teacher(teacher_file, examples.labels, []))
    assert photos_shown(student) == 6 * 4 * 36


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


def test_heads_learn_at_a_rate_of_their_own(make_examples, make_settings, tmp_path):
    still = make_settings(learning_rate=1e-20)
    start = train(still, make_examples(), tmp_path).model
    settings = make_settings(learning_rate=1e-20, head_learning_rate=0.01)
    model = train(settings, make_examples(), tmp_path).model
    moved = {
        name
        for name, weight in model.named_parameters()
        if not torch.allclose(weight, start.get_parameter(name))
    }
    assert moved == {"heads.disease.weight", "heads.disease.bias"}


@pytest.mark.parametrize("pretrained", [False, True])
def test_only_pretrained_statistics_are_kept(
    make_examples, make_settings, tmp_path, monkeypatch, pretrained
):
    monkeypatch.setattr(Backbone, "pretrained", pretrained)
    model = train(make_settings(keep_statistics=True), make_examples(), tmp_path).model
    last_norm = model.backbone.widen[1]
    assert last_norm.running_mean.any() != pretrained
    assert last_norm.bias.any()


def test_a_loss_that_is_not_finite_stops_the_run(make_examples, make_settings, tmp_path):
    with pytest.raises(LeaflabError, match="not finite"):
        train(make_settings(optimizer="sgd", learning_rate=1e30), make_examples(), tmp_path)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_gpu_is_an_error():
    with pytest.raises(LeaflabError, match="cuda, but this machine has"):
        choose_device("cuda")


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


ONE_OF_TWO_PROCESSES = """
import os, pickle, sys
from pathlib import Path
import torch
from leaflab.training import draws, learner
from leaflab.training.train import train
from leaflab.models.registry import save_weights
learner.choose_precision = lambda _: torch.float32  # as the check is: bfloat16 can tip a near tie
draws._FEWEST_DRAWS = 24  # unless both skip the same photos, one waits for the other for ever
folder = Path(sys.argv[1])
if trained := train(*pickle.loads((folder / "given").read_bytes()), folder):
    save_weights(folder / f"{os.environ['RANK']}.safetensors", trained.model, trained.card)
    trained.summary.save(folder / "summary.json")
"""


def test_two_processes_have_one_writer_and_exact_figures(make_examples, make_settings, tmp_path):
    # 15 validation photos in batches of 12 divide unevenly between the processes.
    examples = dataclasses.replace(make_examples(), mask=None)
    settings = make_settings(epochs=10, copies=4, learning_rate=0.003, skip_learned=0.5)
    (tmp_path / "given").write_bytes(pickle.dumps((settings, examples)))
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    group |= {"WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "USE_LIBUV": "0"}
    command = [sys.executable, "-c", ONE_OF_TWO_PROCESSES, tmp_path]
    ranks = [subprocess.Popen(command, env=os.environ | group | {"RANK": r}) for r in "01"]
    assert [rank.wait(300) for rank in ranks] == [0, 0]

    assert [file.name for file in tmp_path.glob("*.safetensors")] == ["0.safetensors"]
    model, _ = load_weights(tmp_path / "0.safetensors")
    truth = torch.tensor([examples.labels.classes.index(p.disease) for p in examples.val])
    reported = TrainingSummary.load(tmp_path / "summary.json").history[-1]["val_accuracy"]
    assert reported == pytest.approx((answers(model, examples) == truth).float().mean().item())
    assert reported > 0.6
