import csv
from pathlib import Path

import pytest
from PIL import Image

from leaflab.commands.compare import differences
from leaflab.composites.stage import CompositeSummary
from leaflab.core.records import Credit, Dataset
from leaflab.split.stage import SplitSummary
from leaflab.studies.outcomes import Outcome, gather
from leaflab.studies.plan import Run, Study
from leaflab.studies.report import write_report

STUDY = Study(
    title="<b>$x$</b> & co",
    citation="Doe 2020.",
    rows={
        "base": {"published": {"disease": 90}},
        "new": {"label": "50% | _new_", "published": {"disease": 93.5}, "against": ["base"]},
    },
)
DATASET = Dataset(name="beans", credits=[Credit(name="Beans", licence="CC0", authors="Roe")])
SPLIT = SplitSummary(
    method="", photos={"test": 40}, groups={}, dropped=(), with_sibling_in_training={"test": 7}
)


def answers(wrong, part="test", per_leaf=1, photos=40):
    """The first `wrong` held-out photos get the wrong answer."""
    trained = {
        "path": "t",
        "group": "t",
        "split": "train",
        "disease": "a",
        "predicted_disease": "a",
    }
    return [trained] + [
        {"path": f"{n}", "group": f"{n // per_leaf}", "split": part, "disease": "a"}
        | {"predicted_disease": "b" if n < wrong else "a"}
        for n in range(photos)
    ]


def outcome(row, wrong, by="leaf", part="test", rate=0.1):
    figures = dict.fromkeys(["macro_precision", "macro_recall", "macro_f1"], 0.5)
    metrics = {part: {"disease": {"accuracy": 1 - wrong / 40, **figures}}}
    metrics |= {"parameters": 1000, "macs": 2.5e6}
    settings = {
        "network": "net",
        "options": {},
        "recipe": {"rate": rate, "epochs": 9},
        "teacher": None,
    }
    training = {"settings": settings, "history": [{}] * 3, "kept_epoch": 2}
    training |= {"pretrained": False, "device": "cpu"}
    params = {"recipe": "fast", "split": {"by": by, "seed": 0, "folds": None, "file": None}}
    run = Run(row, f"by {by}", params)
    return Outcome(
        run, "id", metrics, training, answers(wrong, part), DATASET, SPLIT, CompositeSummary()
    )


def table(file: Path):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    runs = [outcome("base", 8), outcome("base", 12), outcome("new", 0, rate=0.2)]
    runs += [outcome("base", 2, "photo"), outcome("new", 1, "photo", rate=0.2)]
    write_report(folder, STUDY, runs, "leaflab study x", ["slow (seed 1)"])
    return folder


def test_the_splits_stand_side_by_side_with_mean_and_sd(folder):
    base, _ = table(folder / "networks.csv")
    assert (base["by leaf: test accuracy"], base["by leaf: test accuracy sd"]) == ("75.0", "7.07")
    assert (base["random split: test accuracy"], base["published"]) == ("95.0", "90.0")
    assert "75.00 ± 7.07" in (folder / "networks.md").read_text("utf-8")
    assert r"75.00 $\pm$ 7.07" in (folder / "networks.tex").read_text("utf-8")


def test_a_step_has_its_gain_beside_the_published_one(folder):
    steps = {row["split"]: row for row in table(folder / "steps.csv")}
    found = [(row["published gain"], row["gain"], row["verdict"]) for row in steps.values()]
    assert found == [("3.5", "25.0", "gain"), ("3.5", "2.5", "unclear")]
    assert 0 < float(steps["by leaf"]["95 % low"]) < 25 < float(steps["by leaf"]["95 % high"])


def test_typed_text_stays_text(folder):
    assert r"50% \| \_new\_" in (folder / "networks.md").read_text("utf-8")
    assert r"50\% | \_new\_" in (folder / "networks.tex").read_text("utf-8")
    assert "&lt;b&gt;$x$&lt;/b&gt; &amp; co" in (folder / "steps.svg").read_text("utf-8")


@pytest.mark.parametrize("stem", ["steps", "accuracy-against-cost"])
def test_figures_come_in_a_journals_formats(folder, stem):
    assert (folder / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(folder / f"{stem}.png") as picture:
        assert round(picture.info["dpi"][0]) == 300


def test_the_methods_say_what_ran_and_not_what_was_asked_for(folder):
    text = (folder / "methods.md").read_text("utf-8")
    for fact in (
        "- epochs: 3",
        "- new: rate 0.2",
        "slow (seed 1)",
        "7 may show",
        "Doe 2020.",
        "Beans: Roe; CC0",
    ):
        assert fact in text


def test_validation_figures_are_never_called_test_figures(tmp_path):
    (tmp_path / "steps.csv").write_text("of an earlier call")
    text = write_report(tmp_path, STUDY, [outcome("base", 8, part="val")], "")
    assert "val accuracy" in text and "test" not in text
    assert not (tmp_path / "steps.csv").exists()


@pytest.mark.parametrize("independent, accuracy", [(True, 100), (False, 50)])
def test_independent_heads_are_scored_before_the_disease_overrules_them(independent, accuracy):
    run = outcome("base", 0)
    run.metrics["test"]["severity"] = {"accuracy": 0.5, "head_accuracy": 1}
    for n, row in enumerate(run.answers):
        row |= {"severity": "1", "head_severity": "1", "predicted_severity": f"{n % 2}"}
    (result,) = gather(STUDY.model_copy(update={"independent_heads": independent}), [run])
    assert result.percent("severity", "accuracy").mean == accuracy
    assert 100 * sum(result.rightness("severity").values()) / 40 == accuracy


def test_compare_counts_the_photos_of_one_leaf_as_one_piece_of_evidence():
    (apart,), (together,) = (
        differences(answers(0, per_leaf=n), answers(10, per_leaf=n)) for n in (1, 5)
    )
    assert apart["difference"] == together["difference"] == 0.25
    assert apart["p"] < 0.01 and together["p"] == 0.5 and together["leaves"] == 8


def test_compare_leaves_out_what_either_learned_from_and_keeps_validation_apart():
    first, second = answers(0, per_leaf=2), answers(0, per_leaf=2)
    second[1]["split"] = "train"  # which rules out the next photo too, of the same leaf
    second[3]["split"] = "val"
    second[5]["disease"] = "corrected"
    found = {each["part"]: each["photos"] for each in differences(first, second)}
    assert found == {"val": 1, "test": 36}
