"""Exactly which stages real DVC reruns for each kind of change, however leaflab was installed."""

import shutil
import socket

import pytest

from tests.pipeline.project import draw_photo

FROM_TRAIN = {"train", "export", "evaluate"}
FROM_SPLIT = {"split", "composite", *FROM_TRAIN}
VERSIONS = "select count(*) from model_versions"
OWN_NETWORK = """
from leaflab.models.networks.shufflenetv2 import Options, weights
from leaflab.models.networks.shufflenetv2 import build as shufflenet


def build(options, weights_file):
    backbone = shufflenet(options, weights_file)
    next(backbone.parameters()).data *= 2
    return backbone
"""


@pytest.fixture(scope="module", params=["wheel", "git", "repository"])
def project(request, trained):
    return trained(request.param)


def test_nothing(project):
    before = project.query(VERSIONS)
    assert project.reruns("repro") == set()
    assert project.query(VERSIONS) == before


def test_a_plain_run_warns_of_nothing(project):
    assert "WARNING" not in project.run("dvc", "repro")


def test_a_gate(project):
    assert project.reruns("exp", "run", "-S", "gates.val.disease.accuracy=null") == set()


def test_another_models_settings(project):
    assert project.reruns("exp", "run", "-S", "models.sa_shufflenetv2.options.rfb=false") == set()


def test_the_model(project):
    assert project.reruns("exp", "run", "-S", "model=mobilenetv3_small") == FROM_TRAIN


def test_the_learning_rate_with_the_tracking_server_down_at_first(project):
    words = ("exp", "run", "--temp", "-S", "train.learning_rate=0.001")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert project.reruns(*words, succeeds=False, MLFLOW_TRACKING_URI=server) == FROM_TRAIN
    [before] = project.query(VERSIONS)
    assert project.reruns(*words) == set()
    assert project.query(VERSIONS) == [before + 1]


def test_the_split_ratio(project):
    assert project.reruns("exp", "run", "-S", "split.ratio=9:1") == FROM_SPLIT
    assert project.metrics()["val"]["disease"]["photos"] == 4  # of 40
    assert "test" not in project.metrics()


def test_a_new_photo(project):
    draw_photo(project.folder.parent / "我的 leaves" / "rust" / "new.png", 1)
    assert project.reruns("repro") == {"audit", "segment", *FROM_SPLIT}


def test_a_models_code(project):
    code = project.library / "models/leafnet.py"
    weights = (project.folder / "results/weights.safetensors").read_bytes()
    code.write_bytes(code.read_bytes().replace(b"255 * ", b"250 * "))
    assert project.reruns("repro") == FROM_TRAIN
    assert (project.folder / "results/weights.safetensors").read_bytes() != weights


def test_the_code_of_a_projects_own_network(project):
    code = project.folder / "networks/mine.py"
    code.write_text(OWN_NETWORK)
    project.change_settings({"model": "mine", "models": {"mine": {"network": "mine"}}})
    assert project.reruns("repro") == FROM_TRAIN
    weights = (project.folder / "results/weights.safetensors").read_bytes()
    code.write_text(OWN_NETWORK.replace("*= 2", "*= -1"))
    assert project.reruns("repro") == FROM_TRAIN
    assert (project.folder / "results/weights.safetensors").read_bytes() != weights


def test_a_teacher_and_then_another_under_the_same_name(project):
    teacher = project.folder.parent / "teacher.safetensors"
    for _ in range(2):
        shutil.copy(project.folder / "results/weights.safetensors", teacher)
        assert project.reruns("exp", "run", "-S", f"train.teacher=../{teacher.name}") == FROM_TRAIN
        assert (project.folder / "data/teacher.safetensors").read_bytes() == teacher.read_bytes()
    project.reruns("exp", "run", "-S", "train.teacher=null")
