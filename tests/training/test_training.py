import pytest
import torch

from leaflab.core.devices import choose_device
from leaflab.core.errors import LeaflabError
from leaflab.models.leafnet import Backbone
from leaflab.models.registry import load_weights
from leaflab.training import loop
from leaflab.training.learner import Learner
from leaflab.training.train import train
from tests.training.trainings import same_weights


def test_both_heads_learn(learnt):
    last = learnt.summary.history[-1]
    assert last["val_accuracy"] > 0.9 and last["val_severity_accuracy"] > 0.9


def test_saved_weights_open_whole(learnt, teacher_file):
    model, card = load_weights(teacher_file)
    assert card == learnt.card and same_weights(model, learnt.model)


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
