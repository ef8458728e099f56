import csv
import json
import subprocess
import sys
from urllib.parse import unquote

import pytest
from PIL import Image

from tests.evaluation.toy import CLASSES, GLARING_RED, PHOTOS, SITES, make_project


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("project")).results


@pytest.fixture(scope="module")
def metrics(results):
    return json.loads((results / "metrics.json").read_bytes())


def read_rows(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


def test_figures_count_every_best_guess_and_each_status(metrics):
    expected = {
        "accuracy": 0.8,
        "macro_f1": (12 / 13 + 4 / 5 + 0) / 3,
        "ok_share": 0.8,
        "unsure_share": 0.1,
        "unknown_share": 0.1,
        "ok_accuracy": 7 / 8,
        "wrong_ok_share": 0.1,
        "photos": 10,
    }
    assert {name: metrics["test"]["disease"][name] for name in expected} == pytest.approx(expected)
    assert metrics["test"]["severity"]["within_one"] == 0.9
    assert (metrics["synthetic"], metrics["train_seconds"], metrics["macs"]) == (True, 1.5, 9)


def test_field_figures_cover_the_classes_and_tasks_that_have_photos(metrics):
    assert list(metrics["field"]) == ["disease"]
    assert metrics["field"]["disease"]["macro_recall"] == 0.25
    assert not {"train", "field_val"} & set(metrics)


def test_with_two_parts_nothing_is_called_a_test_figure(tmp_path):
    photos = [photo for photo in PHOTOS if photo[0] in ("train", "val")]
    results = make_project(tmp_path, photos=photos).results
    report = (results / "report.html").read_text(encoding="utf-8")
    assert "test" not in json.loads((results / "metrics.json").read_bytes())
    assert "Test" not in report
    assert "It is fit for photos like its validation photos." in report
    assert not list(results.rglob("*test*"))


def test_names_stay_text_in_tables_and_plots(results):
    assert {row["class"] for row in read_rows(results / "per-class.csv")} >= {CLASSES[0], "'=1+1"}
    assert len(read_rows(results / "predictions.csv")) == 26  # no training photo is run
    points = (results / "plots" / "confusion" / "test-disease.json").read_text()
    assert len(json.loads(points)) == 10
    assert "<" not in points


def test_evaluation_imports_no_torch_or_mlflow():
    code = "import sys, pipeline.evaluate; sys.exit(len({'torch', 'mlflow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_report_in_a_browser(results, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((results / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    text = page.inner_text("#verdict")

    assert requests == [(results / "report.html").as_uri()]
    assert not complaints
    assert page.evaluate("[...document.images].every(image => image.naturalWidth === 32)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for words in ("synthetic", "3 of the 12 lab validation photos may show", "<two> labels"):
        assert words in text
    assert (
        "It is of some help for photos like its lab test photos. It gives a firm answer for 80 % "
        "of those 10, and 88 % of those answers are right."
    ) in text
    assert "It is not fit for photos like its field test photos." in text
    assert f"take “{CLASSES[0]}” for “{CLASSES[2]}” (3 of 4)" in text
    assert "leaflab init" in text
    assert SITES[1] in page.inner_text("#sites")
    for words in ("chose the thresholds", "at 32 × 32 pixels. The last epoch", "CC0", "no smaller"):
        assert words in page.inner_text("body")
    headlines = " ".join(page.inner_text(".headlines").split())
    assert "Test (lab) accuracy 80.0 %" in headlines
    assert "Field test accuracy 25.0 %" in headlines
    firm = page.locator("#statuses tr", has_text="Firm (ok)").locator("td").all_inner_texts()
    assert firm == ["100.0 %", "80.0 %", "100.0 %"]
    rows = page.locator(".matrix").first.locator("tbody th").all_inner_texts()
    assert rows == [f"{number} {name}" for number, name in enumerate(CLASSES, 1)]

    parts = {row["path"]: row["split"] for row in read_rows(results / "predictions.csv")}
    links = page.locator("#galleries a").all()
    assert {parts[link.inner_text()] for link in links} == {"val", "field"}  # no field validation
    assert all((results / unquote(link.get_attribute("href"))).is_file() for link in links)


def test_a_model_that_declines_every_field_photo_says_so(tmp_path):
    photos = [photo for photo in PHOTOS if photo[0] != "field"] + [("field", 0, GLARING_RED, 3)]
    report = (make_project(tmp_path, photos=photos).results / "report.html").read_text("utf-8")
    assert "not fit for photos like its field test photos.</b> It declines every one" in report


def test_robustness_scores_the_same_photos_under_each_change(metrics):
    changes = metrics["robustness"]["test"]
    assert list(changes) == ["unchanged", "warm", "dim", "blur", "crop", "jpeg"]
    assert {figures["photos"] for figures in changes.values()} == {10}
    # Less light brings the glaring photo back.
    assert [changes[name]["unknown_share"] for name in ("unchanged", "dim")] == [0.1, 0]
    assert changes["warm"]["accuracy"] == 0.8


def test_sites_shortlists_and_the_severity_heads_own_answers(results, metrics):
    sites = [row for row in read_rows(results / "per-site.csv") if row["part"] == "test"]
    assert {row["site"]: float(row["accuracy"]) for row in sites} == {
        "north": 0.6,  # both mistakes
        f"'{SITES[1]}": 1,
    }
    assert metrics["test"]["disease"]["shortlist_coverage"] == 0.9
    assert metrics["test"]["disease"]["shortlist_length"] == 1.2
    assert metrics["test"]["severity"]["head_accuracy"] == 0.8


def test_each_chart_opens_alone_with_all_its_text_inside_it(results, browser):
    page = browser.new_page()
    charts = sorted((results / "charts").glob("*.svg"))
    assert len(charts) == 8
    assert (results / "charts" / "confusion-test-disease.pdf").read_bytes().startswith(b"%PDF")
    assert round(Image.open(results / "charts" / "loss.png").info["dpi"][0]) == 300
    for chart in charts:
        page.goto(chart.as_uri())
        frame = page.locator("svg").bounding_box()
        boxes = page.evaluate(
            "[...document.querySelectorAll('text')].map(t => t.getBoundingClientRect().toJSON())"
        )
        assert "synthetic" in "".join(page.locator("text").all_text_contents())
        for box in boxes:
            assert 0 <= box["left"] <= box["right"] <= frame["width"], chart.name
            assert 0 <= box["top"] <= box["bottom"] <= frame["height"], chart.name
