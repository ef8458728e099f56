"""Projects of release 0.1.0, made by that release's own code from git's history."""

import json
import subprocess

import pytest

from leaflab.cli import main
from leaflab.core.errors import LeaflabError
from leaflab.core.settings import merged, parse_params, read_params
from leaflab.params import check_params
from leaflab.projects.merge import Merge
from leaflab.projects.template import Release, default_params, default_text
from leaflab.projects.upgrade import FIRST_RELEASE
from tests.pipeline.project import QUICK, ROOT, Project, draw_classes, install

RELEASE = "7dc9eb0"
OLD = Release.load(FIRST_RELEASE).defaults


@pytest.fixture(scope="module")
def old_scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "archive", "-o", folder / "leaflab.tar.gz", "--prefix", "leaflab/", RELEASE]
    if subprocess.run(archive, cwd=ROOT).returncode:
        pytest.skip("needs the repository's history")
    return install(folder / "leaflab.tar.gz", folder / "venv")


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_a_trained_project_answers_as_before_and_trains_again(old_scripts, wheel_scripts, tmp_path):
    draw_classes(tmp_path / "leaves", ["healthy", "rust"])
    Project(tmp_path, old_scripts).run("leaflab", "init", "p", "--photos", "leaves")
    old, new = (Project(tmp_path / "p", scripts) for scripts in (old_scripts, wheel_scripts))
    old.change_settings(QUICK)
    old.reruns("repro")

    def answers(project, model):
        return json.loads(project.run("leaflab", "predict", model, "../leaves", "--format", "json"))

    expected, files = answers(old, "results/model.onnx"), contents(old.folder / "mlruns")
    figures = "select key || value || step from metrics where run_uuid = '{}'"
    [run], parts = old.query("select run_uuid from runs"), _parts(old)
    logged = old.query(figures.format(run))
    assert answers(new, "results/model.onnx") == answers(new, "models:/leaves@champion") == expected

    new.run("leaflab", "upgrade")
    assert not (new.folder / "src").exists()
    assert len(new.reruns("exp", "run")) == 7
    assert "WARNING" not in new.output and "You edited" not in new.output
    assert _parts(new) == parts
    assert new.query("select version from model_versions order by version") == [1, 2]
    assert new.query(figures.format(run)) == logged
    assert contents(new.folder / "mlruns").items() > files.items()
    assert answers(new, "models:/leaves/1") == expected
    assert "up to date" in new.run("leaflab", "upgrade")


def _parts(project):
    rows = map(json.loads, (project.folder / "data/split.jsonl").read_bytes().splitlines())
    return {row["path"]: row["split"] for row in rows}


def test_it_shows_its_changes_and_overwrites_no_edit(old_scripts, tmp_path, capsys):
    Project(tmp_path, old_scripts).run("leaflab", "init", ".")
    edited = ("pipeline/train.py", "src/leaflab/models/leafnet.py", ".gitignore", ".dvc/config")
    for name in edited:
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"# mine\n")
    network = "src/leaflab/models/networks/mine.py"
    (tmp_path / network).write_text("from leaflab.settings.base import Section\n")
    before = contents(tmp_path)
    main(["upgrade", str(tmp_path), "--dry-run"])
    assert "merge pipeline/train.py.new" in capsys.readouterr().out
    assert contents(tmp_path) == before

    main(["upgrade", str(tmp_path), "--yes"])
    after = contents(tmp_path)
    assert all(after[name] == before[name] for name in ("pipeline/train.py", ".dvc/config"))
    assert after["pipeline/train.py.new"] == (ROOT / "pipeline/train.py").read_bytes()
    assert all(after[f"kept-from-0.1.0/{name}"] == before[name] for name in (edited[1], network))
    assert after["networks/mine.py"].strip() == b"from leaflab.core.settings import Section"
    assert {b"# mine", b"/*/"} < set(after[".gitignore"].splitlines())
    assert read_params(tmp_path / "params.yaml") == default_params()


def test_an_old_file_names_the_upgrade_and_with_its_own_recipe_passes_after_it():
    params = parse_params(OLD)
    own = merged(params["recipes"]["fast"], {"epochs": 3})
    del own["keep_statistics"]  # which 0.1.0 let a recipe leave out
    params = merged(params, {"recipe": "mine", "recipes": {"mine": own}})
    with pytest.raises(LeaflabError, match="`leaflab upgrade`"):
        check_params(params)
    upgraded = parse_params(Merge(OLD, json.dumps(params), default_text()).text)
    check_params(upgraded)
    assert upgraded["recipes"]["mine"].items() >= {"epochs": 3, "keep_statistics": False}.items()


def test_defaults_follow_the_release_and_a_users_values_and_comments_stay():
    old = """
model: a
split: {ratio: "7:2:1", seed: 0, gone: 1, lost: 1}
train:
  epochs: 10
recipes: {paper: {rate: 1, gone: 1}}
models: {a: {network: x}, b: {network: x}, c: {network: x}, d: {network: x}}
"""
    mine = """# Greenhouse 4
model: b
split: {ratio: 9:1, seed: 0, gone: 1, lost: 2}
train:
  epochs: 3  # enough for a trial
recipes: {paper: {rate: 1, gone: 1}, own: {rate: 5, gone: 1}}
models: {a: {network: x}, b: {network: x}, c: {network: x}, e: {recipes: {paper: {gone: 2}}}}
"""
    new = """
model: a
split: {ratio: "8:1:1", seed: 1}
train:
  epochs: 20
  start: null  # a model to go on from
recipes: {paper: {rate: 2, added: 0}}
models: {a: {network: y}, d: {network: x}, f: {network: x}}
"""
    merge = Merge(old, mine, new)
    assert parse_params(merge.text) == {
        "model": "b",
        "split": {"ratio": "9:1", "seed": 1},
        "train": {"epochs": 3, "start": None},
        "recipes": {"paper": {"rate": 2, "added": 0}, "own": {"rate": 5, "added": 0}},
        "models": {
            **{"a": {"network": "y"}, "b": {"network": "x"}, "f": {"network": "x"}},
            "e": {"recipes": {"paper": {}}},
        },
    }
    assert all(words in merge.text for words in ("3  # enough", "# Greenhouse 4", "# a model to"))
    assert "remove split.lost: it no longer exists; yours was 2" in merge.changes
    assert "keep train.epochs: 3; the default is now 20" in merge.changes
    assert merge.drops_a_value
    assert Merge(new, merge.text, new).changes == []
