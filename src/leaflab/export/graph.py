"""The network, its heat maps and its strangeness as one ONNX graph."""

import io
import warnings
from itertools import chain
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from leaflab.core.files import write_bytes
from leaflab.export.int8 import store_as_int8
from leaflab.export.strangeness import describe
from leaflab.inference.model_info import HEAT_MAPS, PIXELS, STRANGENESS, ModelInfo
from leaflab.models.leafnet import LeafNet

OPSET = 17


class ShippedNet(nn.Module):
    heat_weights: Tensor

    def __init__(self, model: LeafNet, strangeness: nn.Module, heat_weights: Tensor) -> None:
        super().__init__()
        self.model = model
        self.strangeness = strangeness
        self.register_buffer("heat_weights", heat_weights[:, :, None, None])

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        feature_map, views = describe(self.model, pixels)
        logits = self.model.classify(self.model.backbone.embed(feature_map))
        heat_maps = nn.functional.conv2d(feature_map, self.heat_weights)
        return *logits.values(), self.strangeness(views), heat_maps


def trace(net: ShippedNet, height: int, width: int) -> onnx.ModelProto:
    """The exporter folds batch norm into the convolution before it."""
    outputs = [*net.model.heads, STRANGENESS, HEAT_MAPS]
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
    onnx.helper.set_model_props(model, info.to_metadata())
    write_bytes(target, model.SerializeToString())
