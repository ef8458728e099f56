"""A copy with int8 weights, a quarter of the size to download.

Activations stay in floating point: rounding those too ruins networks of the MobileNetV3 kind.
"""

from collections.abc import Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from leaflab.export.stage import Int8Trial

MAX_LOSS_POINTS = 0.5
MIN_WEIGHTS = 1024  # smaller tensors save little, and those of the first layers matter most

# The axis of each operator's weights that gets a scale for each of its entries.
_OUTPUT_AXIS = {"Conv": 0, "Gemm": 0, "MatMul": -1}


def with_int8_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    layers = [node for node in copy.graph.node if node.op_type in _OUTPUT_AXIS]
    store_as_int8(copy.graph, {node.input[1]: _OUTPUT_AXIS[node.op_type] for node in layers})
    return copy


def store_as_int8(graph: onnx.GraphProto, axes: Mapping[str, int]) -> None:
    """Cast and Mul restore the tensors once, at loading; DequantizeLinear would for each photo."""
    for tensor in list(graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if name not in axes or weights.size < MIN_WEIGHTS:
            continue
        others = tuple(np.delete(np.arange(weights.ndim), axes[name]))
        scale = np.maximum(np.abs(weights).max(others, keepdims=True) / 127, np.float32(1e-20))
        levels = np.round(weights / scale).astype(np.int8)
        tensor.CopyFrom(numpy_helper.from_array(levels, f"{name}q"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}s"))
        cast = helper.make_node("Cast", [f"{name}q"], [f"{name}f"], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)
        graph.node.insert(1, helper.make_node("Mul", [f"{name}f", f"{name}s"], [name]))


def judge_int8(size: int, full_size: int, lost_points: Mapping[str, float]) -> Int8Trial:
    """`lost_points` is the accuracy lost on validation photos for each task."""
    task = max(lost_points, key=lost_points.__getitem__)
    loss = lost_points[task]
    if size >= full_size:
        return Int8Trial(kept=False, reason="The int8 copy is no smaller.", bytes=size)
    kept = loss <= MAX_LOSS_POINTS
    cost = f"{loss:.2f} points of {task} accuracy" if loss > 0 else "no accuracy"
    reason = f"The int8 copy has {100 * size / full_size:.0f} % of the size and loses {cost} on "
    reason += "validation photos." if kept else f"validation photos; {MAX_LOSS_POINTS} are allowed."
    return Int8Trial(kept=kept, reason=reason, bytes=size)
