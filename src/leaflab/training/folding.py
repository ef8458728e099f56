"""Batch norms whose statistics stand still, folded into the convolution before them at each step.

Such a norm only scales and shifts, and on a CPU its pass over the maps costs as much as the
convolution's. Scaling the weights instead gives the same outputs and gradients (You et al. 2024).
"""

from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from leaflab.models.leafnet import LeafNet


def _convolve(conv: Any, inputs: Tensor) -> Any:
    norm = conv.folded_norm
    if norm.training:
        return type(conv).forward(conv, inputs)
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    offset = norm.running_mean if conv.bias is None else norm.running_mean - conv.bias
    weight = conv.weight * scale.view(-1, 1, 1, 1)
    return conv._conv_forward(inputs, weight, norm.bias - offset * scale)


def _normalise(norm: Any, inputs: Tensor) -> Any:
    if norm.training:
        return type(norm).forward(norm, inputs)
    return norm.act(inputs) if hasattr(norm, "act") else inputs  # timm's hold their activation


def _is_plain(layer: nn.Module) -> bool:
    if isinstance(layer, nn.Conv2d):
        return type(layer).forward is nn.Conv2d.forward
    return type(layer).__name__ in ("BatchNorm2d", "BatchNormAct2d") and bool(layer.affine)


@torch.no_grad()
def _probe(model: LeafNet, hooks: list[RemovableHandle]) -> list[Tensor]:
    side = 4 * model.backbone.size_multiple
    maps = model.maps(torch.zeros(1, side, side, 3))
    for hook in hooks:
        hook.remove()
    return maps


def _pairs(model: LeafNet) -> list[tuple[nn.Module, nn.Module]]:
    """Each convolution and the norm after it; none if any such output has a second use."""
    made: list[tuple[nn.Module, Tensor]] = []
    pairs = []

    def watch(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(layer, nn.Conv2d):
            made[:] = [(layer, output)]
        elif made and made[0][1] is inputs[0]:
            pairs.append((made[0][0], layer))

    plain = filter(_is_plain, model.modules())
    _probe(model, [layer.register_forward_hook(watch) for layer in plain])
    # Spoil each output and mend it for its norm alone, so that any other use shows.
    spoil = [conv.register_forward_hook(lambda _, __, y: y * torch.nan) for conv, _ in pairs]
    mend = [norm.register_forward_pre_hook(lambda _, x: x[0].nan_to_num()) for _, norm in pairs]
    return [] if any(found.isnan().any() for found in _probe(model, spoil + mend)) else pairs


def fold_norms(model: LeafNet) -> None:
    """Changes the layers in place; their parameters and their names stay as they are."""
    training = model.training
    for conv, norm in _pairs(model.eval()):
        vars(conv).update(folded_norm=norm, forward=MethodType(_convolve, conv))
        vars(norm).update(forward=MethodType(_normalise, norm))
    model.train(training)
