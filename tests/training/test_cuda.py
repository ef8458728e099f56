"""On a GPU a step replays as a graph. It must learn as the plain step does."""

import dataclasses

import pytest
import torch

from leaflab.models.leafnet import Backbone
from leaflab.models.registry import save_weights
from leaflab.training import learner
from leaflab.training.teacher import Teacher
from leaflab.training.train import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

TRANSFORMER = {"network": "timm", "options": {"name": "test_vit"}}
FEATURES = {
    "adamw": {},
    "adam": {"optimizer": "adam"},
    "sgd": {"optimizer": "sgd", "schedule": "constant"},
    "muon": {"optimizer": "muon"},
    "growing": {"image_size": 96, "first_size": 0.4},
    "rates": {"pretrained": True, "head_learning_rate": 0.01, "first_rate": 0.1},
    "frozen": {"pretrained": True, "frozen": 0.5, "keep_statistics": True},
    "balance": {"balance": 1, "label_smoothing": 0.2, "forgiveness": 0.5},
    "transformer": {"drop_path": 0.2, "drop_patches": 0.4},
    "mixup": {"mixup": 1},
    "skipping": {"skip_learned": 0.5, "copies": 20},
    "teacher": {"taught": 0.5},
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_graphed_step_learns_as_an_eager_one(
    make_examples, make_settings, tmp_path, monkeypatch, feature
):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    monkeypatch.setattr(Backbone, "pretrained", FEATURES[feature].get("pretrained", False))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "1000")  # no loader processes
    examples = make_examples(graded=True)
    examples = dataclasses.replace(examples, train=examples.train[4:])
    settings = make_settings(**{"epochs": 3, "copies": 3} | FEATURES[feature])
    changes = {"device": "cuda", **(TRANSFORMER if feature == "transformer" else {})}
    settings, teacher = settings.model_copy(update=changes), None
    if feature == "teacher":
        taught = train(settings, examples, tmp_path / "teacher")
        save_weights(tmp_path / "weights", taught.model, taught.card)
        teacher = Teacher(tmp_path / "weights", examples.labels, [])

    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(replay(g)))
    graphed = train(settings, examples, tmp_path / "graphed", teacher)
    assert len(replays) >= 12
    monkeypatch.setattr(learner, "GraphedStep", lambda step: step)
    eager = train(settings, examples, tmp_path / "eager", teacher)
    torch.testing.assert_close(
        graphed.model.state_dict(), eager.model.state_dict(), rtol=1e-3, atol=1e-4
    )
