"""A model file written by hand, which counts red and blue spots on green, and photos for it."""

import io
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageDraw

from leaflab.inference.model_info import Kind, ModelInfo

HEALTHY, RUST, MARKUP = CLASSES = ["Bean___healthy", "Bean___leaf_rust", "=</script><b>锈病"]
RED, BLUE, GREEN = (200, 60, 30), (40, 50, 190), (70, 150, 60)
LAB = Kind("lab", {"disease": 1, "severity": 1}, 0.9, 5, shortlist_above=0.1)
INFO = ModelInfo(
    *("spots", "beans", True, CLASSES, [HEALTHY], ["0", "1", "2", "3"], 1, 48, 32, 64, [LAB]),
    crop="bean",
    severity_unit="percent",
    severity_limits=[0.001, 0.2, 0.5],
    weights="first",
)
# Each output from the shares of green, red, blue and white in the photo, and a constant.
HEADS = {
    "disease": [[0, 0, 0, 0, 6], [0, 200, 0, 0, 0], [0, 0, 200, 0, 0]],
    "severity": [[0, 0, 0, 0, -9], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0.2], [0, 0, 0, 0, -9]],
    "kind": [[0, 0, 0, 0, 0]],
    "reasons": [[0, 0, 0, 1, 0], *[[0, 0, 0, 0, -1]] * 2, [0, 0, 0, 0, 0.5], [0, 0, 0, 0, -1]],
    "scalar": [[-20, -20, -20, 0, 10]],
}
COLOURS = [[-1, 1, 0, -30], [1, -1, 0, -60], [0, -1, 1, -60], [1, 1, 1, -700], [0, 0, 0, 1]]
MAPS = {
    "evidence": [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0]],
    "lesions": [[0, 0, 0, 0, 0.5], [1, 0, 0, 0, 0], [0, 1, 1, 0, 0]],
}


def write_model(file, metadata=None, **changes):
    info = replace(INFO, **changes)
    colours = np.float32(COLOURS)
    weights = {"colours": colours[:, :3, None, None], "offsets": colours[:, 3]}
    weights |= {"zero": np.float32(0), "one": np.float32(1), "last": np.int64([1])}
    node = helper.make_node
    nodes = [
        node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        node("Conv", ["planes", "colours", "offsets"], ["tints"]),
        node("Clip", ["tints", "zero", "one"], ["marks"]),
        node("ReduceMean", ["marks"], ["shares"], axes=[2, 3], keepdims=0),
    ]
    for name, rows in HEADS.items():
        weights[f"{name} weights"] = np.float32(rows).T
        nodes.append(node("MatMul", ["shares", f"{name} weights"], [name]))
    for name, rows in MAPS.items():
        weights[f"{name} weights"] = np.float32(rows)[:, :, None, None]
        nodes.append(node("Conv", ["marks", f"{name} weights"], [name]))
    nodes.append(node("Squeeze", ["scalar", "last"], ["strangeness"]))
    cells = {"kernel_shape": [8, 8], "strides": [8, 8]}
    nodes.append(node("AveragePool", ["evidence"], ["heat_maps"], **cells))
    outputs = ["disease", "severity", "strangeness", "heat_maps", *["lesions"] * info.lesions]
    outputs += ["kind", "reasons"] * (info.format_version > 1)
    graph = helper.make_graph(
        nodes,
        "spots",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, 32, 64, 3])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, info.to_metadata() | (metadata or {}))
    file.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, file)
    return file


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def leaf_image(spot=None, side=0.5):
    """The spot lies at the top left, and `side` is its share of the photo's height."""
    image = Image.new("RGB", (640, 320), GREEN)
    if spot:
        image.paste(spot, (0, 0, round(320 * side), round(320 * side)))
    return image


def whole_leaf(spots, colour=RED):
    """An oval on white, with spots of 1.6 % of its area each."""
    image = Image.new("RGB", (640, 320), "white")
    pen = ImageDraw.Draw(image)
    pen.ellipse((10, 10, 629, 309), GREEN)
    for left in range(120, 120 + 100 * spots, 100):
        pen.rectangle((left, 130, left + 49, 171), colour)
    return image


LEAVES = {
    HEALTHY: encoded(leaf_image()),
    RUST: encoded(leaf_image(RED)),
    MARKUP: encoded(leaf_image(BLUE)),
}
BORDERLINE = encoded(leaf_image(RED, 0.25))
WHITE, BLACK = (encoded(Image.new("RGB", (64, 32), colour)) for colour in ("white", "black"))
