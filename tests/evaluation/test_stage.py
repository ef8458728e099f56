import csv
import json
import subprocess
import sys

import pytest

from tests.evaluation.toy import CLASSES, PHOTOS, make_project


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
    assert not list(results.rglob("*test*"))


def test_names_stay_text_in_tables_and_plots(results):
    assert {row["class"] for row in read_rows(results / "per-class.csv")} >= {CLASSES[0], "'=1+1"}
    assert len(read_rows(results / "predictions.csv")) == sum(photo[3] for photo in PHOTOS)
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
    text = page.inner_text("body")

    assert requests == [(results / "report.html").as_uri()]
    assert not complaints
    assert page.evaluate("[...document.images].every(image => image.naturalWidth === 32)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for words in ("synthetic", "3 of 12 photos have a sibling", "CC0", "It was no smaller."):
        assert words in text
    headlines = " ".join(page.inner_text(".headlines").split())
    assert "Test (lab) accuracy 80.0 %" in headlines
    assert "Field test accuracy 25.0 %" in headlines
    assert page.locator("#statuses tr", has_text="Test (lab)").locator("td").all_inner_texts()[
        :5
    ] == ["80.0 %", "10.0 %", "10.0 %", "87.5 %", "10.0 %"]
    assert "24.png (train)" in page.inner_text("#suspects")  # the planted wrong label
    assert set(CLASSES) <= set(page.locator("svg text").all_text_contents())


def test_each_chart_opens_alone_with_all_its_text_inside_it(results, browser):
    page = browser.new_page()
    charts = sorted((results / "charts").iterdir())
    assert len(charts) == 8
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
