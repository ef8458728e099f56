"""The network, its heat maps and its strangeness as one ONNX graph, and its int8 copy."""

import io
import warnings
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn

from leaflab.core.files import write_bytes
from leaflab.export.cues import cues_of
from leaflab.export.survey import views_of
from leaflab.inference.model_info import HEAT_MAPS, KIND, PIXELS, REASONS, STRANGENESS, ModelInfo
from leaflab.models.leafnet import LeafNet
from leaflab.tasks.disease import TASK as DISEASE
from leaflab.tasks.task import Floats

OPSET = 17
CAUTION, CAUTION_FROM, MOST_CAUTION = 0.4, -0.5, 3.0  # the last two in units of strangeness
MIN_WEIGHTS = 1024  # smaller tensors save little, and those of the first layers matter most
# The axis of each operator's weights that gets a scale for each of its entries.
_OUTPUT_AXIS = {"Conv": 0, "Gemm": 0, "MatMul": -1}


def tempered(logits: Mapping[str, Tensor], strangeness: Tensor) -> dict[str, Tensor]:
    """The stranger a photo, the less its confidence. The best guess stays the same.

    Another crop's leaf is often both fairly confident and fairly strange, where the crop's own
    leaves are seldom both; separate limits on the two let three times as many through.
    """
    excess = (strangeness - CAUTION_FROM).clamp(0, MOST_CAUTION)
    return {**logits, DISEASE.name: logits[DISEASE.name] * (-CAUTION * excess).exp()[:, None]}


class ShippedNet(nn.Module):
    heat_weights: Tensor

    def __init__(self, model: LeafNet, strangeness: nn.Module, heat_weights: Tensor) -> None:
        super().__init__()
        self.model = model
        self.strangeness = strangeness
        self.register_buffer("heat_weights", heat_weights[:, :, None, None])

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        maps = self.model.maps(pixels)
        heat_maps = nn.functional.conv2d(maps[-1], self.heat_weights)
        judged = self.strangeness(views_of(maps), cues_of(pixels))
        logits = tempered(self.model.outputs(pixels, maps), judged[0])
        return *(logits[task] for task in self.model.heads), *judged, heat_maps


def trace(net: ShippedNet, height: int, width: int) -> onnx.ModelProto:
    """The exporter folds batch norm into the convolution before it."""
    outputs = [*net.model.heads, STRANGENESS, KIND, REASONS, HEAT_MAPS]
    file = io.BytesIO()
    # The tracer warns of every check on a shape; the comparison with PyTorch is what counts.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            net.eval(),
            # Two photos, where the predictor sends one: a batch size fixed by mistake shows.
            (torch.zeros(2, height, width, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=[PIXELS],
            output_names=outputs,
            dynamic_axes={name: {0: "photos"} for name in (PIXELS, *outputs)},
            opset_version=OPSET,
            dynamo=False,  # ten times as quick as torch.export
        )
    model = onnx.load_from_string(file.getvalue())
    # What export adds needs little precision, and would weigh on a small network's file.
    added = (name for name, _ in net.named_buffers() if not name.startswith("model."))
    store_as_int8(model.graph, {name: -1 if name.endswith(".axes") else 0 for name in added})
    _shorten_names(model.graph)
    return model


def _shorten_names(graph: onnx.GraphProto) -> None:
    """The tracer's names are a tenth of a small network's file."""
    names = {value.name: value.name for value in chain(graph.input, graph.output)} | {"": ""}

    def short(name: str) -> str:
        return names.setdefault(name, str(len(names)))

    for tensor in graph.initializer:
        tensor.name = short(tensor.name)
    for node in graph.node:
        node.ClearField("name")
        node.input[:] = [short(name) for name in node.input]
        node.output[:] = [short(name) for name in node.output]


def save_model(target: Path, model: onnx.ModelProto, info: ModelInfo) -> None:
    helper.set_model_props(model, info.to_metadata())
    write_bytes(target, model.SerializeToString())


def with_int8_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Activations stay in floating point: rounding those too ruins a MobileNetV3."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    layers = [node for node in copy.graph.node if node.op_type in _OUTPUT_AXIS]
    store_as_int8(copy.graph, {node.input[1]: _OUTPUT_AXIS[node.op_type] for node in layers})
    return copy


def int8_levels(weights: Floats, axis: int) -> tuple[NDArray[np.int8], Floats]:
    """The levels, and their scale for each entry of the axis."""
    others = tuple(np.delete(np.arange(weights.ndim), axis).tolist())
    scale = np.maximum(np.abs(weights).max(others, keepdims=True) / 127, np.float32(1e-20))
    return np.round(weights / scale).astype(np.int8), scale


def store_as_int8(graph: onnx.GraphProto, axes: Mapping[str, int]) -> None:
    """Cast and Mul restore the tensors once, at loading; DequantizeLinear would for each photo."""
    for tensor in list(graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if name not in axes or weights.size < MIN_WEIGHTS:
            continue
        levels, scale = int8_levels(weights, axes[name])
        tensor.CopyFrom(numpy_helper.from_array(levels, f"{name}q"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}s"))
        cast = helper.make_node("Cast", [f"{name}q"], [f"{name}f"], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)
        graph.node.insert(1, helper.make_node("Mul", [f"{name}f", f"{name}s"], [name]))
