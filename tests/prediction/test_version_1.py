"""A file as the first release wrote it, and the answers that that release gave for it."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest

from leaflab.inference.predictor import Predictor

GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
colours (uint8[n, 8, 8, 3] pixels)
    => (float[n, 3] disease, float[n, 3] severity, float[n] strangeness) {
    values = Cast<to = 1>(pixels)
    disease = ReduceMean<axes = [1, 2], keepdims = 0>(values)
    severity = Neg(disease)
    strangeness = ReduceMean<axes = [1], keepdims = 0>(disease)
}
"""
METADATA = {
    **{"model": "colours", "dataset": "colours", "synthetic": False, "format_version": 1},
    **{"classes": ["rust", "healthy", "mould"], "healthy": ["healthy"]},
    **{"grades": ["none", "low", "high"], "lowest_diseased_grade": 1},
    **{"photo_size": 8, "height": 8, "width": 8, "temperatures": {"disease": 20, "severity": 5}},
    **{"unsure_below": 0.9, "unknown_above": 150},
}


@pytest.mark.parametrize(
    ("colour", "expected"),
    [
        ((140, 60, 20), ("ok", "rust", 0.9796292, "high")),
        ((90, 100, 20), ("unsure", "healthy", 0.6154428, "none")),
        ((140, 130, 250), ("unknown", "mould", 0.9934773, "low")),
    ],
)
def test_answers_and_columns_are_as_they_were(colour, expected, tmp_path):
    model = onnx.parser.parse_model(GRAPH)
    onnx.helper.set_model_props(model, {"leaflab": json.dumps(METADATA)})
    onnx.save(model, tmp_path / "model.onnx")
    predictor = Predictor(tmp_path / "model.onnx")
    row = predictor.predict(np.full((8, 8, 3), colour, np.uint8)).to_row(predictor.info)
    assert list(row) == ["path", "status", "disease", "confidence", "severity", "error"]
    assert tuple(row.values()) == pytest.approx((None, *expected, None))
