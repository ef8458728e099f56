import shutil
import subprocess
import sys

import pytest

from leaflab.commands.init import MADE_BY_RUNS
from tests.pipeline.project import ROOT, Project, draw_classes, install

QUICK = {
    "model": "shufflenetv2",
    "composite": {"backgrounds": 0},
    "train": {"epochs": 1, "image_size": 32, "batch_size": 8},
    "recipes": {"fast": {"pretrained": False}},
    "export": {"int8": False},
    "gates": {"val": {"disease": {"accuracy": 0, "macro_f1": 0, "kappa": None}}},
}


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """The working tree as a committed repository."""
    copy = Project(tmp_path_factory.mktemp("checkout"), ROOT)
    for name in ("src", "pipeline", ".dvc"):
        left_out = shutil.ignore_patterns(*MADE_BY_RUNS)
        shutil.copytree(ROOT / name, copy.folder / name, ignore=left_out)
    for pattern in ("*.toml", "*.yaml", "README.md", ".*ignore", ".gitattributes"):
        for file in ROOT.glob(pattern):
            shutil.copy(file, copy.folder)
    for words in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        copy.run("git", *words)
    return copy.folder


@pytest.fixture(scope="session")
def wheel_scripts(checkout, tmp_path_factory):
    """The wheel is built from the source distribution, as `python -m build` does."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-d", folder, "-t"]
    subprocess.run([*build, "sdist"], cwd=checkout, check=True)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "source")
    subprocess.run([*build, "wheel"], cwd=next((folder / "source").iterdir()), check=True)
    return install(next(folder.glob("*.whl")), folder / "venv")


@pytest.fixture(scope="session")
def project(wheel_scripts, tmp_path_factory):
    """Made by the wheel's `leaflab init` and run once. Each test leaves it up to date."""
    home = Project(tmp_path_factory.mktemp("home"), wheel_scripts)
    draw_classes(home.folder / "我的 leaves", ["健康", "rust"])
    home.run("leaflab", "init", "my project", "--photos", "我的 leaves")
    project = Project(home.folder / "my project", wheel_scripts)
    project.change_settings(QUICK)
    assert len(project.reruns("repro")) == 7
    return project
