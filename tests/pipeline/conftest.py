import shutil
import subprocess
import sys
from functools import cache

import pytest

from tests.pipeline.project import QUICK, ROOT, Project, draw_classes, install


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """The working tree as a committed repository."""
    from leaflab.projects.template import default_text, filled_lock

    copy = Project(tmp_path_factory.mktemp("checkout"), ROOT)
    for name in ("src", "pipeline", "networks", ".dvc"):
        left_out = shutil.ignore_patterns("__pycache__", "cache", "tmp", "config.local")
        shutil.copytree(ROOT / name, copy.folder / name, ignore=left_out)
    for pattern in ("*.toml", "*.txt", "dvc.yaml", "README.md", ".*ignore", ".gitattributes"):
        for file in ROOT.glob(pattern):
            shutil.copy(file, copy.folder)
    (copy.folder / "params.yaml").write_bytes(default_text().encode())
    (copy.folder / "dvc.lock").write_bytes(filled_lock((ROOT / "dvc.yaml").read_text()).encode())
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
def git_scripts(checkout, tmp_path_factory):
    return install(f"git+{checkout.as_uri()}", tmp_path_factory.mktemp("git") / "venv")


@pytest.fixture(scope="session")
def trained(request, checkout, tmp_path_factory):
    """Gives the one project of a kind, run once. Each test leaves it up to date."""

    @cache
    def project(kind):
        scripts = request.getfixturevalue("git_scripts" if kind == "git" else "wheel_scripts")
        home = Project(tmp_path_factory.mktemp("home"), scripts)
        draw_classes(home.folder / "我的 leaves", ["健康", "rust"])
        project = Project(home.folder / "my project", scripts)
        if kind == "repository":
            home.run("git", "clone", checkout, "my project")
            project.change_settings({"dataset": "own", "photos": "../我的 leaves"})
        else:
            home.run("leaflab", "init", "my project", "--photos", "我的 leaves")
        project.change_settings(QUICK)
        assert len(project.reruns("exp", "run")) == 7
        assert "WARNING" not in project.output and "leaked" not in project.output
        return project

    return project


@pytest.fixture
def project(trained):
    return trained("wheel")
