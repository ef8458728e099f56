import pytest

from leaflab.cli import main
from leaflab.core.settings import read_params
from tests.pipeline.project import ROOT, Project, install


def committed_files(folder):
    project = Project(folder, ROOT)
    assert project.run("git", "status", "--porcelain") == ""
    return {name: (folder / name).read_bytes() for name in project.run("git", "ls-files").split()}


def test_a_wheel_and_a_git_url_give_the_repositorys_own_files(checkout, wheel_scripts, tmp_path):
    expected = committed_files(checkout)
    del expected["README.md"], expected["pyproject.toml"]
    git_scripts = install(f"git+{checkout.as_uri()}", tmp_path / "venv")
    for name, scripts in {"wheel": wheel_scripts, "git": git_scripts}.items():
        Project(tmp_path, scripts).run("leaflab", "init", name)
        assert committed_files(tmp_path / name) == expected


def test_photos_and_labels_become_settings_and_nothing_else_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p" / "2024").mkdir(parents=True)
    (table := tmp_path / "标签 #1.csv").touch()
    main(["init", "p", "--photos", "p/2024", "--labels", table.name])

    expected = read_params(ROOT / "params.yaml") | {"dataset": "own", "photos": "2024"}
    expected["labels"]["file"] = table.as_posix()
    assert read_params(tmp_path / "p" / "params.yaml") == expected


@pytest.mark.parametrize("name", ["params.yaml", "results/split.csv", "pipeline/mine.py", "src"])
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
