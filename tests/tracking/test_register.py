"""The register stage against real MLflow stores."""

import base64
import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from leaflab.core.errors import LeaflabError
from leaflab.inference.predictor import Predictor
from leaflab.tracking.registry import model_file, weights_file
from pipeline import register
from tests.evaluation.toy import BLIND_TO_BLUE, BLUE, CLASSES, PERFECT, RED, make_project, png

NAME = "番茄 toy"
CHAMPION = f"models:/{NAME}@champion"
PARAMS = {"split": {"ratio": "9:1"}, "gates": {"val": {"disease": {"accuracy": 0.6}}}}
STRICT = {"gates": {"val": {"disease": {"accuracy": 0.9}}}}


def runs(client):
    return client.search_runs([client.get_experiment_by_name(NAME).experiment_id])


def versions(client):
    return sorted(int(version.version) for version in client.search_model_versions())


def champion(client):
    return int(client.get_model_version_by_alias(NAME, "champion").version)


def start_stage(workspace, then=""):
    """In a process of its own, as under DVC."""
    code = (
        "import sys; from pathlib import Path; from pipeline import register;"
        "from leaflab.core.workspace import Workspace;"
        f"register.run({PARAMS}, Workspace(*map(Path, sys.argv[1:]))); {then}"
    )
    folders = (workspace.root, workspace.data, workspace.results)
    return subprocess.Popen([sys.executable, "-c", code, *folders], cwd=Path(__file__).parents[2])


def test_a_run_holds_settings_curves_metrics_and_files(root, client, monkeypatch, capsys):
    monkeypatch.setenv("DVC_EXP_NAME", "ripe-pear")
    register.run(PARAMS, make_project(root))

    [run] = runs(client)
    curve = client.get_metric_history(run.info.run_id, "train_loss")
    files = {file.path for file in client.list_artifacts(run.info.run_id)}
    assert (run.info.run_name, run.info.status) == ("ripe-pear", "FINISHED")
    assert run.data.params == {"split.ratio": "9:1", "training.recipe.epochs": "2"}
    assert run.data.metrics["field.disease.accuracy"] == 0.25
    assert [(point.step, point.value) for point in curve] == [(1, 1), (2, 0.5)]
    assert (run.data.tags["synthetic"], len(run.data.tags["data_hash"])) == ("true", 32)
    assert {"report.html", "charts", "model"} <= files
    assert (versions(client), champion(client)) == ([1], 1)
    assert "(synthetic leaves) is version 1; it is the champion" in capsys.readouterr().out


def test_a_failed_gate_leaves_a_run_and_a_lower_gate_registers_it(root, client):
    workspace = make_project(root, BLIND_TO_BLUE)
    for _ in range(2):  # the second time by the quick way out
        with pytest.raises(LeaflabError, match=r"accuracy is 0\.6667, below its gate of 0\.9"):
            register.run(STRICT, workspace)
    assert [run.info.status for run in runs(client)] == ["FAILED"]
    assert versions(client) == []

    register.run(PARAMS, workspace)
    [run] = runs(client)
    assert (run.info.status, run.data.tags["gates"], versions(client)) == (
        "FINISHED",
        "passed",
        [1],
    )
    assert len(client.get_metric_history(run.info.run_id, "train_loss")) == 2


def test_only_a_better_model_takes_the_alias(root, client):
    holders = []
    for weights in (BLIND_TO_BLUE, PERFECT, PERFECT, BLIND_TO_BLUE):
        register.run(PARAMS, make_project(root, weights))
        holders.append(champion(client))
    assert holders == [1, 2, 2, 2]


def test_the_holder_stays_where_no_photo_is_new_to_both(root, client, capsys):
    register.run(PARAMS, make_project(root, BLIND_TO_BLUE, learned_parts=("train", "val")))
    register.run(PARAMS, make_project(root, PERFECT))
    assert (versions(client), champion(client)) == ([1, 2], 1)
    assert "no validation photo is new to both" in capsys.readouterr().out


def test_an_alias_moved_by_hand_stays(root, client):
    register.run(PARAMS, make_project(root, BLIND_TO_BLUE))
    register.run(PARAMS, workspace := make_project(root, PERFECT))
    client.set_registered_model_alias(NAME, "champion", "1")
    register.run(PARAMS, workspace)
    assert (versions(client), champion(client)) == ([1, 2], 1)


def test_running_again_adds_nothing_but_refills_what_was_wiped(root, client, empty_database):
    register.run(PARAMS, workspace := make_project(root))
    assert start_stage(workspace, "assert 'mlflow' not in sys.modules").wait() == 0
    for wipe in (
        lambda: shutil.rmtree(root / ".cache"),
        lambda: shutil.rmtree(root / "mlruns"),
        lambda: shutil.copy(empty_database, root),
        lambda: client.delete_experiment(client.get_experiment_by_name(NAME).experiment_id),
    ):
        wipe()
        register.run(PARAMS, workspace)
        assert (len(runs(client)), versions(client)) == (1, [1])
        assert model_file(CHAMPION).read_bytes() == (workspace.results / "model.onnx").read_bytes()


@pytest.mark.parametrize("step", ["log_batch", "log_artifacts", "set_registered_model_alias"])
def test_an_interrupted_stage_finishes_the_same_run(root, client, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    workspace = make_project(root)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(client), step, interrupt)
        register.run(PARAMS, workspace)
    register.run(PARAMS, workspace)
    assert [run.info.status for run in runs(client)] == ["FINISHED"]
    assert versions(client) == [1]
    assert Predictor(model_file(CHAMPION)).predict(png(RED)).disease == CLASSES[0]


def test_two_experiments_at_once_make_one_store_with_the_better_as_champion(root):
    (root / "mlflow.db").unlink()
    worse = make_project(root, BLIND_TO_BLUE, folder="a")
    better = make_project(root, PERFECT, folder="b")
    stages = [start_stage(workspace) for workspace in (worse, better)]
    assert [stage.wait() for stage in stages] == [0, 0]

    expected = (better.results / "weights.safetensors").read_bytes()
    assert weights_file(CHAMPION).read_bytes() == expected
    assert model_file(f"models:/{NAME}/1") != model_file(f"models:/{NAME}/2")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("models:/potato@champion", f"choose from: {NAME}"),
        (f"models:/{NAME}@best", "best not found"),
        (f"models:/{NAME}/7", "not found"),
    ],
)
def test_a_mistyped_address_gets_one_line(root, address, message):
    register.run(PARAMS, make_project(root))
    with pytest.raises(LeaflabError, match=message):
        model_file(address)


def test_asking_for_a_model_makes_no_store(root):
    (root / "mlflow.db").unlink()
    with pytest.raises(LeaflabError, match="no MLflow store"):
        model_file(CHAMPION)
    assert not list(root.iterdir())


def test_the_python_function_runs_on_the_code_that_it_carries(root):
    register.run(PARAMS, make_project(root))
    [folder] = root.glob("mlruns/**/model")
    code = f"""
import sys; sys.path.insert(0, "code")
import leaflab, mlflow, pandas
answers = mlflow.pyfunc.load_model(".").predict(pandas.DataFrame({{"photo": [{png(BLUE)}]}}))
print("mlruns" in leaflab.__file__, answers.severity[0])
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.stdout.split() == ["True", "severe"], done.stderr


def test_mlflow_serves_the_champion_from_a_moved_project(root, mlflow_serving, monkeypatch):
    register.run(PARAMS, make_project(root))
    moved = root.with_name("moved")
    shutil.copytree(root, moved)
    shutil.rmtree(root / "mlruns")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{moved.as_posix()}/mlflow.db")
    photos = [{"photo": base64.b64encode(file).decode()} for file in (png(BLUE), b"no photo")]

    words = ("models", "serve", "-m", CHAMPION, "--env-manager", "local")
    with mlflow_serving(*words, cwd=root.parent) as address:
        reply = requests.post(f"{address}/invocations", json={"dataframe_records": photos})
    good, bad = json.loads(reply.text, parse_constant=pytest.fail)["predictions"]
    assert (good["status"], good["disease"], good["severity"]) == ("ok", CLASSES[2], "severe")
    assert (bad["status"], bad["confidence"]) == ("error", None)


def test_a_server_that_is_down_fails_plainly_and_gets_the_model_once_it_is_up(
    root, port, mlflow_serving, monkeypatch, capsys
):
    workspace = make_project(root)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{port}")
    monkeypatch.setattr("leaflab.tracking.client.FIRST_ANSWER_SECONDS", 0.2)
    message = f"server at http://127.0.0.1:{port} does not answer"
    with pytest.raises(LeaflabError, match=message):
        register.run(PARAMS, workspace)
    with socket.create_server(("127.0.0.1", port)), pytest.raises(LeaflabError, match=message):
        register.run(PARAMS, workspace)  # it listens, and says nothing

    monkeypatch.setattr("leaflab.tracking.client.FIRST_ANSWER_SECONDS", 60)
    words = ("server", "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db")
    with mlflow_serving(*words, cwd=root):
        register.run(PARAMS, make_project(root, BLIND_TO_BLUE, folder="earlier"))
        register.run(PARAMS, workspace)
        assert model_file(CHAMPION).read_bytes() == (workspace.results / "model.onnx").read_bytes()
    assert len(list(root.glob("mlartifacts/**/report.html"))) == 2
    assert "secret" not in str(capsys.readouterr())


def test_the_projects_own_ui_as_the_server(root, mlflow_serving, monkeypatch):
    register.run(PARAMS, make_project(root, BLIND_TO_BLUE))
    with mlflow_serving("ui", "--workers", "1", cwd=root) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        register.run(PARAMS, make_project(root))
        query = {"name": NAME, "version": 2, "path": "MLmodel"}
        assert "signature" in requests.get(f"{address}/model-versions/get-artifact", query).text

        monkeypatch.setenv("DVC_ROOT", str(root.parent))
        with pytest.raises(LeaflabError, match="a store of its own"):
            model_file(CHAMPION)
