import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from PIL import Image

from leaflab.cli import main
from leaflab.core.errors import LeaflabError
from leaflab.core.files import write_bytes
from leaflab.core.likeness import look_of
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.core.tables import write_csv
from leaflab.evaluation.elsewhere import match_classes
from leaflab.inference.predictor import Predictor
from tests.evaluation.test_stage import read_rows
from tests.evaluation.toy import BLUE, CLASSES, GLARING_RED, GREEN, RED, make_project, png


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def model(project, tmp_path, monkeypatch):
    """With names that folders can have, and severity graded by number."""
    monkeypatch.chdir(tmp_path)
    file = project.results / "model.onnx"
    info = replace(
        Predictor(file).info,
        classes=["Tomato___Early_blight", "Tomato___healthy", "Tomato___Leaf_Mold"],
        healthy=["Tomato___healthy"],
        grades=["0", "1", "2"],
        learned_from=(look_of(np.full((32, 32, 3), (120, 0, 0), np.uint8)),),
    )
    graph = onnx.load(file)
    onnx.helper.set_model_props(graph, info.to_metadata())
    onnx.save(graph, "model.onnx")
    return "model.onnx"


def farm(root, **folders):
    for name, colours in folders.items():
        for index, colour in enumerate(colours):
            write_bytes(root / "farm" / name / f"{index}.png", png(colour, 99 + index))
    return root / "farm"


def evaluate(*words, output="scored"):
    main(["evaluate", *map(str, words), "--output", str(output)])
    with open(f"{output}/metrics.json") as metrics:  # noqa: PTH123
        return json.load(metrics)


def test_a_runs_own_test_photos_give_its_figures(project, tmp_path):
    photos = [p for p in read_table(project.data / "split.jsonl", PlacedPhoto) if p.split == "test"]
    (tmp_path / "farm").mkdir()
    for photo in photos:
        shutil.copy(project.root / "photos" / photo.path, tmp_path / "farm")
    grades = Predictor(project.results / "model.onnx").info.grades
    rows = [(p.path, p.disease, grades[p.severity], p.group) for p in photos]
    write_csv(tmp_path / "labels.csv", ["path", "disease", "severity", "group"], rows)

    metrics = evaluate(
        *(project.results / "model.onnx", tmp_path / "farm", "--labels", tmp_path / "labels.csv"),
        "--robustness",
        output=tmp_path / "scored",
    )
    run = json.loads((project.results / "metrics.json").read_bytes())
    assert metrics["test"] == run["test"]
    assert metrics["robustness"]["test"] == run["robustness"]["test"]
    assert {row["disease"] for row in read_rows(tmp_path / "scored/predictions.csv")} >= {
        CLASSES[0]
    }


def test_names_are_matched_and_unknown_classes_and_learned_photos_set_apart(model, tmp_path):
    photos = farm(
        tmp_path,
        **{"early-blight": [RED, BLUE], "sound": [GREEN], "<b>canker": [GLARING_RED] * 3 + [RED]},
    )
    Image.new("RGB", (64, 64), (120, 0, 0)).save(photos / "early-blight" / "copy.jpg")
    write_bytes(photos / "sound" / "broken.jpg", b"no photo")

    metrics = evaluate(model, photos, "--map", "Sound=healthy")
    assert metrics["test"]["disease"]["photos"] == 3
    assert metrics["test"]["disease"]["accuracy"] == pytest.approx(2 / 3)
    assert metrics["learned_photos"] == 1
    assert metrics["other_classes"]["unknown_share"] == 0.75
    report = (tmp_path / "scored/report.html").read_text("utf-8")
    assert "take “Early blight” for “Leaf Mold”" in report
    assert "broken.jpg" in report
    assert "&lt;b&gt;canker" in report
    assert "<b>canker" not in report
    assert "Tomato___" not in report


def test_photos_of_no_known_class_are_reported_by_how_often_they_are_declined(model, tmp_path):
    metrics = evaluate(model, farm(tmp_path, stones=[GLARING_RED], cats=[RED]))
    assert "test" not in metrics
    assert metrics["other_classes"]["ok_share"] == 0.5


@pytest.mark.parametrize(("grades", "scored"), [((2, 2), 1.0), (("grade 2", "grade 7"), None)])
def test_severity_is_scored_only_on_the_models_own_scale(model, tmp_path, grades, scored):
    photos = farm(tmp_path, all=[BLUE, BLUE])
    rows = [(f"{index}.png", "leaf mold", grade) for index, grade in enumerate(grades)]
    write_csv(tmp_path / "labels.csv", ["file", "disease", "severity"], rows)
    unit = [] if scored else ["-S", "labels.severity.unit=grade"]
    metrics = evaluate(model, photos, "--labels", "labels.csv", *unit)
    assert metrics["test"].get("severity", {}).get("accuracy") == scored


def test_a_map_can_be_a_table_and_its_faults_are_named(model, tmp_path):
    photos = farm(tmp_path, a=[RED], b=[BLUE])
    (tmp_path / "map.csv").write_text("from;to\na;Early blight\nb;leaf_mold\n")
    assert evaluate(model, photos, "--map", "map.csv")["test"]["disease"]["accuracy"] == 1
    with pytest.raises(LeaflabError, match="class of the model in --map: 'rust'"):
        match_classes(["a"], ["blight"], {"a": "rust"})
    with pytest.raises(SystemExit, match="two names"):
        evaluate(model, photos, "--map", "a=healthy", "--map", "map.csv")


def test_the_output_replaces_only_what_leaflab_wrote(model, tmp_path):
    photos = farm(tmp_path, healthy=[GREEN], Early_blight=[RED])
    assert evaluate(model, photos) == evaluate(model, photos)
    (tmp_path / "scored/report.html").write_text("mine")
    with pytest.raises(SystemExit, match="already there"):
        evaluate(model, photos)
    assert (tmp_path / "scored/report.html").read_text() == "mine"
    with pytest.raises(SystemExit, match="among the photos"):
        evaluate(model, photos, output=photos / "scored")
