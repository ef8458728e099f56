import re

import pytest

from leaflab import __version__
from leaflab.cli import main
from leaflab.core.settings import parse_params, read_params
from leaflab.projects.template import default_params
from tests.pipeline.project import ROOT, Project


def committed_files(folder):
    project = Project(folder, ROOT)
    assert project.run("git", "status", "--porcelain") == ""
    return {name: (folder / name).read_bytes() for name in project.run("git", "ls-files").split()}


def test_a_project_has_the_repositorys_stages_no_library_and_names_its_source(
    checkout, wheel_scripts, git_scripts, tmp_path
):
    expected, head = committed_files(checkout), Project(checkout, ROOT).run("git", "rev-parse", "@")
    sources = {
        wheel_scripts: rf"file:///.*/leaflab-{__version__}-py3-none-any\.whl(#sha256=\w+)?",
        git_scripts: re.escape(f"git+{checkout.as_uri()}@{head.strip()}"),
    }
    for index, (scripts, source) in enumerate(sources.items()):
        home = Project(tmp_path, scripts)
        assert home.run("leaflab", "--version").split() == ["leaflab", __version__]
        home.run("leaflab", "init", str(index))
        files = committed_files(tmp_path / str(index))
        requirements = files.pop("requirements.txt").decode()
        assert re.fullmatch(rf"-c constraints.txt\nleaflab\[train] @ {source}\n", requirements)
        assert parse_params(files.pop("params.yaml")) == parse_params(expected["params.yaml"])
        assert b"dvc repro" in files.pop("README.md")
        assert expected[".gitignore"].startswith(files.pop(".gitignore"))
        del files[".leaflab.json"], files["dvc.lock"], files["studies/.gitignore"]
        assert files.items() <= expected.items()
        assert {name for name in expected if name.startswith(("pipeline", "networks"))} < {*files}
        assert not [name for name in files if name.startswith("src")]
        assert "up to date" in home.run("leaflab", "upgrade", str(index))


def test_photos_and_labels_become_settings_and_nothing_else_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p" / "2024").mkdir(parents=True)
    (table := tmp_path / "标签 #1.csv").touch()
    main(["init", "p", "--photos", "p/2024", "--labels", table.name, "--mirror", "."])

    expected = default_params() | {
        "dataset": "own",
        "photos": "2024",
        "mirror": tmp_path.as_posix(),
    }
    expected["labels"]["file"] = table.as_posix()
    assert read_params(tmp_path / "p" / "params.yaml") == expected


@pytest.mark.parametrize("name", ["params.yaml", "results/split.csv", "pipeline/train.py", "data"])
def test_it_overwrites_nothing(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match="already holds"):
        main(["init", str(tmp_path)])
    assert set(tmp_path.rglob("*")) == before
    assert (tmp_path / name).read_text() == "mine"


def test_missing_photos_make_no_project(tmp_path):
    with pytest.raises(SystemExit, match="there is nothing at"):
        main(["init", str(tmp_path / "p"), "--photos", str(tmp_path / "typo")])
    assert not list(tmp_path.iterdir())
