from pathlib import Path

import pytest

from leaflab.composites.stage import CompositeSettings
from leaflab.core.errors import LeaflabError
from leaflab.core.settings import merged, read_params
from leaflab.models.names import open_network
from leaflab.studies.plan import find_study, plan_runs, read_study
from leaflab.training.stage import TrainSettings

ROOT = Path(__file__).parents[2]
DEFAULTS = read_params(ROOT / "params.yaml")
SHIPPED = ["paper1", "paper2", "paper3", "paper4", "paper5", "five"]


def plan(study, *settings, project=None):
    study, overrides = read_study(find_study(str(study), ROOT), settings)
    return plan_runs(study, overrides, merged(DEFAULTS, project or {}), DEFAULTS)


def trainings(*arguments, **keywords):
    return {run.row: TrainSettings.read(run.params) for run in plan(*arguments, **keywords)}


@pytest.mark.parametrize("recipe", ["paper", "fast"])
@pytest.mark.parametrize("study", SHIPPED)
def test_every_row_is_valid(study, recipe):
    for row in trainings(study, f"recipe={recipe}").values():
        open_network(row.network).Options.parse(row.options)
        assert row.recipe_name == recipe


def test_a_papers_rows_share_its_recipe():
    own = {"models": {"sa_shufflenetv2": {"recipes": {"paper": {"epochs": 77}}}}}
    rows = trainings("paper1", project=own)
    assert {row.recipe.epochs for row in rows.values()} == {77}
    assert len({row.recipe.model_dump_json() for row in rows.values()}) == 1


def test_paper_3_has_all_eight_ablations():
    rows = [row for row in trainings("paper3").values() if row.network == "mobilenetv3_small"]
    switches = {tuple(row.options[key] for key in ("sandglass", "ica", "elu")) for row in rows}
    assert len(switches) == 8


def test_paper_4_has_556_leaves_on_0_to_4_backgrounds():
    pasted = {run.row: CompositeSettings.read(run.params) for run in plan("paper4")}
    rows = [pasted[name] for name in ("base", *(f"backgrounds-{n}" for n in range(1, 5)))]
    assert [(row.leaves, row.backgrounds) for row in rows] == [(556, n) for n in range(5)]
    assert all(row.shared for row in rows)


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_paper_5_smooths_labels_only_where_it_says_so(recipe):
    rows = trainings("paper5", f"recipe={recipe}")
    smoothed = {name for name, row in rows.items() if row.recipe.label_smoothing}
    assert smoothed == {"smoothing", "lse_resnet50"}


def test_overrides_reach_every_row():
    settings = ["train.epochs=2", "+recipe_changes.pretrained=false", "seeds=[2,1,2]"]
    rows = [TrainSettings.read(run.params) for run in plan("five", *settings)]
    assert {(row.recipe.epochs, row.recipe.pretrained) for row in rows} == {(2, False)}
    assert [row.seed for row in rows] == [1, 2] * 5


def test_a_paper_runs_on_its_protocol_and_by_leaf():
    splits = [run.params["split"] for run in plan("paper1") if run.row == "base"]
    assert [(split["by"], split["photos"]) for split in splits] == [("photo", 2267), ("leaf", 2267)]
    assert {run.variant for run in plan("paper1", "split.by=photo")} == {"by photo seed 0"}


def test_folds_cross_validate_by_leaf():
    splits = [run.params["split"] for run in plan("paper2", "split.folds=5") if run.row == "base"]
    assert [(split["by"], split["fold"]) for split in splits] == [("leaf", n) for n in range(5)]


@pytest.mark.parametrize("study", SHIPPED[:5])
def test_only_paper_4_has_composites_even_where_the_project_has_them(study):
    for run in plan(study, "composite.backgrounds=8"):
        assert study == "paper4" or not CompositeSettings.read(run.params).backgrounds
        assert TrainSettings.read(run.params).recipe.square


def test_a_row_brings_its_teacher_along():
    study, _ = read_study(ROOT / "benchmarks/papers/ours1.yaml")
    assert study.only(["taught"]) == {"taught", "teacher"}


def test_a_ratio_stays_a_ratio_in_a_file_and_on_the_command_line(tmp_path):
    file = tmp_path / "own.yaml"
    file.write_text("title: Own\nsettings: {split: {ratio: 9:1}}\nrows:\n  no: {}\n")
    assert [(run.row, run.params["split"]["ratio"]) for run in plan(file)] == [("no", "9:1")]
    assert plan(file, "split.ratio=7:2:1")[0].params["split"]["ratio"] == "7:2:1"


def test_only_the_five_follow_the_projects_data_set():
    left = {
        "dataset": "own",
        "photos": "leaves",
        "split": {"file": "x.csv"},
        "train": {"epochs": 1},
    }
    assert plan("paper2", project=left) == plan("paper2")
    assert plan("five", project=left)[0].params["photos"] == "leaves"


@pytest.mark.parametrize(
    "settings, message",
    [
        (["rows.x.model=vitt"], "rows.x: unknown model 'vitt'"),
        (["rows.a b; c.model=vit"], "should match pattern"),
        (["rows.vit.recipe.epoch=2"], "unknown setting 'epoch'"),
        (["rows.vit.modle=2"], "paper1.yaml: rows.vit: unknown setting 'modle'"),
        (["rows.vit.against=[bsae]"], "rows.vit.against: 'bsae'; choose from: base"),
        (["rows.base.teacher=vit"], "an earlier row"),
        (["epochs=2"], "unknown setting 'epochs'"),
        (["train.epochs"], "name=value"),
        (["train.seed=2", "seeds=[1]"], "seeds"),
        (["seeds=[]"], "seeds"),
        (["rows={a: {}, a: {}}"], "'a' stands twice"),
    ],
)
def test_a_slip_is_named_before_any_work(settings, message):
    with pytest.raises(LeaflabError, match=message):
        plan("paper1", *settings)
