import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from PIL import Image

from leaflab.core.files import digest_of
from leaflab.core.lesion_store import LesionStore
from leaflab.core.lesions import LEAF, LESION
from leaflab.core.records import PlacedPhoto, read_table, write_table
from leaflab.inference.predictor import Predictor
from pipeline import evaluate
from tests.evaluation.toy import make_project


def leaf(lesion_columns):
    found = np.zeros((32, 32), np.uint8)
    found[6:26, 6:26] = LEAF
    found[6:26, 6 : 6 + lesion_columns] = LESION
    return found


def test_measured_lesions_are_scored_against_drawn_ones(tmp_path):
    workspace = make_project(tmp_path)
    file = workspace.results / "model.onnx"
    model, info = onnx.load(file), replace(Predictor(file).info, lesions=True)
    # Red is then ground, green is leaf and blue is lesion.
    model.graph.node.append(onnx.helper.make_node("Identity", ["heat_maps"], ["lesions"]))
    model.graph.output.append(onnx.helper.make_tensor_value_info("lesions", 1, ["N", 3, 32, 32]))
    onnx.helper.set_model_props(model, info.to_metadata())
    onnx.save(model, file)

    photos, masks = (
        read_table(workspace.data / "split.jsonl", PlacedPhoto),
        LesionStore.open(workspace),
    )
    validation = [index for index, photo in enumerate(photos) if photo.split == "val"]
    for index, (shown, drawn) in zip(validation, [(4, 4), (5, 10)], strict=False):
        path = tmp_path / "photos" / photos[index].path
        Image.fromarray((200 * np.eye(3, dtype=np.uint8))[leaf(shown)]).save(path)
        changes = {"digest": digest_of(path.read_bytes()), "lesions": masks.add(leaf(drawn))}
        photos[index] = photos[index].model_copy(update=changes)
    write_table(workspace.data / "split.jsonl", photos)
    evaluate.run({}, workspace)

    metrics = json.loads((workspace.results / "metrics.json").read_bytes())
    expected = {"photos": 2, "iou": 9 / 14, "share_error": 0.125}
    assert {name: metrics["val"]["lesions"][name] for name in expected} == pytest.approx(expected)
    assert "lesions" not in metrics["test"]
    report = (workspace.results / "report.html").read_text("utf-8")
    assert "Drawn (left): <b>50.0 %</b>. Measured (right): <b>25.0 %</b>" in report
    assert (workspace.results / "charts" / "lesions.svg").exists()
