"""One tiny study on the demo leaves, driven by real DVC."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from leaflab.core.settings import merged, read_params

ROOT = Path(__file__).parents[2]
STUDY = {
    "train": {"epochs": 1, "image_size": 32},
    "studies": {"tiny": {"title": "Tiny", "settings": {"dataset": "demo"}}},
    "rows": {"tiny-sa": {"study": "tiny", "model": "sa_shufflenetv2", "published": {"disease": 9}}},
}


def dvc(folder, *words):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command, environment = [sys.executable, "-m", "dvc", *words], os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def configure(project, changes):
    params = read_params(ROOT / "pipeline/studies/params.yaml") | STUDY
    YAML().dump(merged(params, changes), project / "pipeline/studies/params.yaml")


def stale(project):
    """The stages that would run, apart from those that always do."""
    dvc(project / "pipeline/studies", "repro", "plan@tiny")
    status = json.loads(dvc(project / "pipeline/studies", "status", "--json"))
    return set(status) - {"plan@tiny", "study@tiny"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    local = shutil.ignore_patterns("__pycache__", "dvc.lock", "tmp", "cache", "config.local")
    for name in ("src", "pipeline", ".dvc"):
        shutil.copytree(ROOT / name, folder / name, ignore=local)
    for name in ("params.yaml", "dvc.yaml", ".gitignore", ".dvcignore"):
        shutil.copy(ROOT / name, folder)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    configure(folder, {})
    dvc(folder, "--cd", "pipeline/studies", "repro", "study@tiny")
    return folder


def test_the_table_holds_the_rows_own_figures(project):
    study = project / "studies/tiny"
    (row,) = csv.DictReader((study / "summary/networks.csv").read_text().splitlines())
    metrics = json.loads((study / "scored/tiny-sa/seed-0/metrics.json").read_bytes())
    assert (row["row"], row["published disease %"]) == ("sa", "9")
    accuracy = 100 * metrics["test"]["disease"]["accuracy"]
    assert float(row["synthetic test disease %"]) == round(accuracy, 1)
    assert int(row["parameters"]) == metrics["parameters"]
    assert (study / "summary/accuracy-against-cost.svg").exists()
    assert not (project / "results").exists() and not (project / "data").exists()


def test_the_main_project_does_not_see_the_studies(project):
    assert "@" not in dvc(project, "stage", "list", "--all", "--name-only")


def test_a_change_reruns_only_what_it_affects(project):
    new_row = {"study": "tiny", "model": "shufflenetv2"}
    rows = {"tiny-base": new_row, "tiny-sa": {"published": {"disease": 10}}}
    configure(project, {"rows": rows, "mirror": "."})
    assert stale(project) == {"train@tiny-base", "score@tiny-base"}

    configure(project, {})
    with (project / "src/leaflab/evaluation/report.py").open("a") as code:
        code.write("# edited\n")
    assert stale(project) == {"score@tiny-sa"}

    configure(project, {"train": {"epochs": 2}, "split": {"seed": 1}})
    assert stale(project) == {"prepare@tiny", "train@tiny-sa", "score@tiny-sa"}
