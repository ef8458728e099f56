from pathlib import Path

import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import merged, read_params
from leaflab.models.names import open_network
from leaflab.studies.plan import StudySettings, plan_study
from leaflab.training.stage import TrainSettings

ROOT = Path(__file__).parents[2]
PROJECT = read_params(ROOT / "params.yaml")
STUDIES = read_params(ROOT / "pipeline/studies/params.yaml")


def plan(study, changes=None, project=None):
    settings = StudySettings.read(merged(STUDIES, changes or {}))
    return plan_study(study, settings, merged(PROJECT, project or {}))


def trainings(*arguments, **keywords):
    rows = plan(*arguments, **keywords).rows
    return {name: TrainSettings.read(row.params) for name, row in rows.items()}


@pytest.mark.parametrize("recipe", ["paper", "fast"])
@pytest.mark.parametrize("study", STUDIES["studies"])
def test_every_row_is_valid(study, recipe):
    for row in trainings(study, {"recipe": recipe}).values():
        open_network(row.network).Options.parse(row.options)
        assert row.recipe_name == recipe


def test_a_papers_rows_share_its_recipe():
    own = {"models": {"sa_shufflenetv2": {"recipes": {"paper": {"epochs": 77}}}}}
    rows = trainings("paper1", project=own)
    assert {row.recipe.epochs for row in rows.values()} == {77}
    assert len({row.recipe for row in rows.values()}) == 1


def test_paper_3_has_all_eight_ablations():
    rows = [row for row in trainings("paper3").values() if row.network == "mobilenetv3_small"]
    assert len({tuple(row.options.values()) for row in rows}) == 8


def test_paper_4_has_556_leaves_on_0_to_4_backgrounds():
    rows = [row.params for row in plan("paper4").rows.values() if "backgrounds" in row.tables]
    composites = [(row["composite"]["leaves"], row["composite"]["backgrounds"]) for row in rows]
    assert composites == [(556, count) for count in range(5)]


@pytest.mark.parametrize("recipe", ["paper", "fast"])
def test_paper_5_smooths_labels_only_where_it_says_so(recipe):
    rows = trainings("paper5", {"recipe": recipe})
    smoothed = {name for name, row in rows.items() if row.recipe.label_smoothing}
    assert smoothed == {"paper5-smoothing", "paper5-lse_resnet50"}


def test_overrides_reach_every_row():
    train = {"epochs": 2, "image_size": 64}
    changes = {"train": train, "recipe_changes": {"pretrained": False}, "seeds": [2, 1, 2]}
    recipes = [row.recipe for row in trainings("paper4", changes).values()]
    assert {(r.epochs, r.image_size, r.pretrained) for r in recipes} == {(2, 64, False)}
    assert plan("paper4", changes).seeds == [1, 2]


def test_only_the_five_follow_the_projects_data_set():
    left = {
        "dataset": "own",
        "photos": "leaves",
        "split": {"file": "x.csv"},
        "train": {"epochs": 1},
    }
    assert plan("paper2", project=left) == plan("paper2")
    assert plan("five", project=left).params["photos"] == "leaves"


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"rows": {"x": {"study": "paper1", "model": "vitt"}}}, "rows.x: unknown model 'vitt'"),
        ({"rows": {"x": {"study": "paper9", "model": "vit"}}}, "choose from: paper1"),
        ({"rows": {"a b; c": {"study": "paper1", "model": "vit"}}}, "should match pattern"),
        ({"rows": {"paper1-vit": {"backgrounds": 2}}}, "only where its study has them"),
        ({"rows": {"paper1-vit": {"recipe": {"epoch": 2}}}}, "unknown setting 'epoch'"),
        ({"epochs": 2}, "unknown setting 'epochs'"),
        ({"train": {"seed": 2}}, "seeds"),
        ({"seeds": []}, "seeds"),
    ],
)
def test_a_slip_is_named_before_any_work(changes, message):
    with pytest.raises(LeaflabError, match=message):
        plan("paper1", changes)
