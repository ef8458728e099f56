import shutil
import socket
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
import requests

from leaflab.core.workspace import Workspace
from leaflab.tracking.client import connect
from leaflab.tracking.store import Store


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Making one takes seconds, so most tests start from a copy."""
    database = tmp_path_factory.mktemp("store") / "mlflow.db"
    with connect(Store(f"sqlite:///{database.as_posix()}", database)):
        return database


@pytest.fixture(autouse=True)
def no_server(monkeypatch):
    # MLflow sets this variable as it connects; setting it first has pytest restore it.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")


@pytest.fixture
def root(tmp_path, empty_database, monkeypatch):
    root = tmp_path / "my 项目"
    root.mkdir()
    shutil.copy(empty_database, root)
    monkeypatch.setenv("DVC_ROOT", str(root))
    return root


@pytest.fixture
def client(root):
    from mlflow import MlflowClient

    return MlflowClient(*[Store.of(Workspace(root)).uri] * 2)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def mlflow_serving(port, monkeypatch):
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # many more processes

    @contextmanager
    def serve(*words, cwd):
        command = [sys.executable, "-m", "mlflow", *words, "-h", "127.0.0.1", "-p", str(port)]
        address, server = f"http://127.0.0.1:{port}", psutil.Popen(command, cwd=cwd)
        try:
            while not _answers(f"{address}/health"):
                assert server.poll() is None
                assert time.time() < server.create_time() + 240
                time.sleep(0.2)
            yield address
        finally:
            family = [server, *server.children(recursive=True)] if server.poll() is None else []
            for process in family:
                process.kill()
            server.wait()

    return serve


def _answers(address):
    try:
        return requests.get(address, timeout=30).ok
    except requests.ConnectionError:
        return False
