import io
import itertools
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.pixels import load_photo
from leaflab.inference.model_info import Kind
from leaflab.inference.prediction import decide
from leaflab.inference.predictor import Predictor


def outputs(disease, severity=(0, 0, 0), strangeness=0):
    values = {"disease": disease, "severity": severity, "strangeness": strangeness}
    return {name: np.array(value, np.float32) for name, value in values.items()}


def test_answers_for_leaves_and_declines_a_blank_frame(predictor, leaves, blank):
    answers = [(a.disease, a.severity) for a in predictor.predict_many(leaves.values())]
    assert answers == [(name, "none" if name == "healthy" else "high") for name in leaves]
    assert len(answers) == 3
    assert predictor.predict(blank).reason == "no_leaf"


def test_path_bytes_and_pixels_give_one_answer(predictor, leaves, tmp_path):
    file = tmp_path / "leaf.png"
    file.write_bytes(leaves["锈病"])
    pixels = load_photo(file, predictor.info.photo_size)
    photos = [file, str(file), file.read_bytes(), io.BytesIO(file.read_bytes()), pixels]
    assert len({replace(a, path=None) for a in predictor.predict_many(photos)}) == 1


def test_reads_only_a_few_photos_ahead(predictor, blank):
    counter = itertools.count()
    next(predictor.predict_many(blank for _ in counter))
    assert next(counter) < 20


@pytest.mark.parametrize(
    ("disease", "severity", "lowest", "grade"),
    [
        ((9, 0, 0), (0, 5, 900), 1, "none"),
        ((0, 9, 0), (900, 0, 1), 1, "high"),
        ((0, 9, 0), (900, 0, 1), 0, "none"),
    ],
)
def test_the_grade_fits_the_disease(predictor, disease, severity, lowest, grade):
    answer = decide(
        outputs(disease, severity), replace(predictor.info, lowest_diseased_grade=lowest)
    )
    assert answer.severity == grade
    assert answer.probabilities["severity"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("logits", "strangeness", "status"),
    [
        ((0, 9, 0), -9, "ok"),
        ((0, 0.01, 0), -9, "unsure"),
        ((0, 9, 0), 1e6, "unknown"),
        ((0, 9, 0), np.nan, "unknown"),
    ],
)
def test_status_keeps_the_best_guess(predictor, logits, strangeness, status):
    answer = decide(outputs(logits, strangeness=strangeness), predictor.info)
    assert (answer.status, answer.disease) == (status, "锈病")


@pytest.mark.parametrize(("turns", "corner"), [(0, (0, 0)), (1, (1, 0)), (3, (0, 1))])
def test_the_heat_map_lies_on_the_spot_however_the_photo_stands(predictor, leaves, turns, corner):
    pixels = np.rot90(np.asarray(Image.open(io.BytesIO(leaves["锈病"]))), turns)
    heat = predictor.predict(pixels, heat_map=True).heat_map
    assert heat.shape == (pixels.shape[0] // 8, pixels.shape[1] // 8)
    hottest = np.unravel_index(heat.argmax(), heat.shape)
    assert tuple(2 * np.array(hottest) // heat.shape) == corner


def test_files_that_are_no_model_are_named(model_file, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(model_file.read_bytes()[:2000])
    model = onnx.load(model_file)
    newer = json.loads(model.metadata_props[0].value) | {"format_version": 99, "new": 1}
    for name, metadata in {"newer": {"leaflab": json.dumps(newer)}, "other": {}}.items():
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, tmp_path / f"{name}.onnx")
    reasons = {
        "absent": "no model file",
        "cut": "not a whole ONNX model",
        "newer": "newer leaflab",
        "other": "not a model that leaflab exported",
    }
    for name, reason in reasons.items():
        with pytest.raises(LeaflabError, match=reason):
            Predictor(tmp_path / f"{name}.onnx")


def test_prediction_and_serving_import_nothing_of_training():
    code = "import sys, leaflab.commands.predict, leaflab.commands.serve; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "dvc", "mlflow", "pydantic", "pandas", "cv2", "onnx", "scipy"}


@pytest.mark.parametrize(
    ("kind", "strangeness", "expected"),
    [
        ((1, 0), 0.5, ("lab", "ok", None, ("锈病",))),
        ((1, 0), 1.5, ("lab", "unsure", None, ("锈病",))),
        ((1, 0), 2.5, ("lab", "unknown", "blurred", ("锈病",))),
        ((0, 1), 2.5, ("field", "unsure", None, ("锈病", "healthy"))),
    ],
)
def test_each_kind_of_photo_has_its_own_rule(predictor, kind, strangeness, expected):
    lab = Kind("lab", {"disease": 0.5}, 0.9, 2, unsure_above=1, shortlist_above=0.1)
    field = Kind("field", {"disease": 2}, 0.9, 4, unsure_above=3, shortlist_above=0.1)
    given = outputs((4, 6, 0), strangeness=strangeness)
    given |= {"kind": np.array(kind), "reasons": np.array([0, 2, 3, 0, 1])}
    answer = decide(given, replace(predictor.info, kinds=[lab, field]))
    assert (answer.kind, answer.status, answer.reason, answer.shortlist) == expected
    assert answer.to_row(predictor.info)["shortlist"] == "; ".join(answer.shortlist)
