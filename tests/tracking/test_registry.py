"""Reaching registered models: by address, through MLflow's servers, and in older stores."""

import base64
import json
import shutil
import socket
import subprocess
import sys

import pytest
import requests

from leaflab.core.errors import LeaflabError
from leaflab.tracking.client import connect
from leaflab.tracking.registry import model_file
from leaflab.tracking.store import Store
from pipeline import register
from tests.evaluation.toy import BLIND_TO_BLUE, BLUE, CLASSES, make_project, png
from tests.tracking.toy_runs import CHAMPION, NAME, PARAMS, champion, runs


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
    [folder] = (file.parent for file in root.glob("mlruns/**/MLmodel"))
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


def test_a_store_of_an_older_mlflow_opens_whole(root):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    register.run(PARAMS, make_project(root))
    older = root / "older.db"  # MLflow checks an address only once in a process
    shutil.copy(root / "mlflow.db", older)
    store = Store(f"sqlite:///{older.as_posix()}", older)
    command.downgrade(_get_alembic_config(store.uri), "-1")
    with connect(store) as client:
        assert (len(runs(client)), champion(client)) == (1, 1)
