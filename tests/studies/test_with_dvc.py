"""One tiny study, driven by real DVC and MLflow, killed once and then called twice more."""

import csv
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

from leaflab.cli import main
from leaflab.core.settings import merged, read_params

ROOT = Path(__file__).parents[2]
STUDY = """
title: Tiny
settings: {split: {ratio: 2:1:1}, composite: {backgrounds: 0}}
rows:
  base: {model: shufflenetv2, published: {disease: 9}}
  sa: {model: shufflenetv2, options: {sa_stage: true}, teacher: base, against: [base]}
"""
COMMAND = [sys.executable, "-m", "leaflab", "study", "tiny", "-S", "train.epochs=1"]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="kills a process group")


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *words], cwd=folder, text=True)


def start(project):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_", "LEAFLAB_"))}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(COMMAND, cwd=project, env=environment, start_new_session=True, **pipes)


def query(project, statement):
    with closing(sqlite3.connect(project / "mlflow.db")) as database:
        return database.execute(statement).fetchall()


def users_files(project):
    files = [project / name for name in ("params.yaml", "results/model.onnx")]
    # As any first run does, a study notes each photo's part in splits/.
    return [
        git(project, "status", "--porcelain", "--", ".", ":!splits"),
        *(file.read_bytes() for file in files),
    ]


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """The project, its files before the study, and what the second and third call printed."""
    project, photos = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    for name in ("rust", "healthy"):
        (photos / name).mkdir()
        for letter in "abcdefghijkl":
            blotches = Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8))
            blotches.resize((48, 48)).save(photos / name / f"{letter}{name}.png")
    local = shutil.ignore_patterns("__pycache__", "tmp", "cache", "config.local")
    for name in ("src", "pipeline", ".dvc"):
        shutil.copytree(ROOT / name, project / name, ignore=local)
    for name in ("params.yaml", "dvc.yaml", ".gitignore", ".dvcignore"):
        shutil.copy(ROOT / name, project)
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(project, *words)

    # The photos are noise, so both rows fail this gate.
    edits = {"dataset": "own", "photos": str(photos), "train": {"image_size": 32}}
    edits["gates"] = {"val": {"disease": {"accuracy": 1}}}
    YAML().dump(merged(read_params(ROOT / "params.yaml"), edits), project / "params.yaml")
    for name, text in {"studies/tiny.yaml": STUDY, "results/model.onnx": "mine"}.items():
        (project / name).parent.mkdir()
        (project / name).write_text(text)
    before = users_files(project)

    with start(project) as first:
        seen = ""
        for line in first.stdout:
            seen += line
            if "Run 2 of 2" in seen and "Running stage 'train'" in line:
                os.killpg(first.pid, signal.SIGKILL)
    assert first.returncode == -signal.SIGKILL, seen
    printed = []
    for _ in range(2):
        with start(project) as later:
            printed.append(later.communicate()[0])
        assert later.returncode == 0, printed[-1]
    return project, before, printed


def test_a_kill_loses_no_finished_run_and_a_repeat_trains_nothing(studied):
    after_kill, repeat = studied[2]
    first_row, second_row = after_kill.split("Run 2 of 2")
    assert "Running stage 'train'" not in first_row + repeat
    assert "Running stage 'train'" in second_row


def test_each_row_is_one_run_and_one_experiment_and_none_is_promoted(studied):
    project = studied[0]
    assert sorted(query(project, "select value from tags where key = 'row'")) == [
        ("base",),
        ("sa",),
    ]
    assert query(project, "select status from runs") == [("FINISHED",)] * 2
    assert query(project, "select * from registered_model_aliases") == []
    assert git(project, "for-each-ref", "refs/exps").count("/tiny-") == 2


def test_the_users_files_stay_as_they_were(studied):
    project, before, _ = studied
    assert users_files(project) == before
    assert not (project / "data").exists() and not git(project, "stash", "list")


def test_the_table_holds_the_runs_own_figures(studied):
    project = studied[0]
    rows = list(
        csv.DictReader((project / "studies/tiny/costs.csv").read_text("utf-8-sig").splitlines())
    )
    logged = query(project, "select value from latest_metrics where key = 'parameters'")
    assert [row["row"] for row in rows] == ["base", "sa"]
    assert {(float(row["parameters"]),) for row in rows} == set(logged)
    assert (project / "studies/tiny/accuracy-against-cost.svg").exists()
    assert "teacher base" in (project / "studies/tiny/methods.md").read_text("utf-8")


def test_compare_gives_the_steps_figures_from_runs_and_from_files(studied, monkeypatch, capsys):
    project = studied[0]
    monkeypatch.chdir(project)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    runs = dict(query(project, "select value, run_uuid from tags where key = 'row'"))
    ((name,),) = query(project, f"select name from runs where run_uuid = '{runs['base']}'")

    def compare(*typed):
        main(["compare", *map(str, typed), "--format", "json"])
        return json.loads(capsys.readouterr().out)

    found = compare(runs["sa"][:8], name)
    (step,) = csv.DictReader(
        (project / "studies/tiny/steps.csv").read_text("utf-8-sig").splitlines()
    )
    assert [each["part"] for each in found] == ["val", "test"]
    assert round(100 * found[1]["difference"], 2) == float(step["gain"])
    with pytest.raises(SystemExit, match="no run has it"):
        compare("nothing", name)

    # Applied, a study's experiment is an ordinary run.
    experiment = git(project, "for-each-ref", "--format=%(refname)", "refs/exps/*/*/tiny-base*")
    apply = [sys.executable, "-m", "dvc", "exp", "apply", experiment.strip().rpartition("/")[2]]
    subprocess.run(apply, check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "pipeline.fetch"], check=True, capture_output=True)
    assert compare(runs["sa"], project / "results/model.onnx") == found
