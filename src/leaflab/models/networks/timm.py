"""Any timm network as a backbone. What kind it is, is found by running it on a blank picture."""

import math
from pathlib import Path
from typing import Any

import torch
from timm.layers import PatchEmbed
from timm.models import VGG, VisionTransformer

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import Section
from leaflab.models.leafnet import Backbone
from leaflab.models.pretrained import Weights
from leaflab.models.timm_backbones import (
    TimmBackbone,
    TokenBackbone,
    VectorBackbone,
    VGGBackbone,
    ViTBackbone,
    prefix_tokens,
    timm_config,
    timm_net,
    timm_weights,
)

# How timm's networks refuse a size, or show that they don't work as the others do.
_REFUSALS = (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError)
_SMALLEST_SIDES = (32, 64, 96, 128)


class Options(Section):
    name: str


def weights(options: Options) -> Weights | None:
    return timm_weights(options.name)


def build(options: Options, weights_file: Path | None) -> Backbone:
    config = timm_config(options.name)
    net = timm_net(options.name, weights_file)
    plain_vit = type(net) is VisionTransformer and type(net.patch_embed) is PatchEmbed
    if plain_vit and net.pos_embed is not None:
        return ViTBackbone(net)
    if type(net) is VGG:
        return VGGBackbone(net)
    try:
        return _probed(net.eval(), config).train()
    except _REFUSALS as error:
        reason = " ".join(str(error).split())
        raise LeaflabError(f"timm's {options.name} can't serve as a backbone ({reason})") from error


@torch.no_grad()
def _probed(net: Any, config: Any) -> TimmBackbone:
    sides = () if config.fixed_input_size else _SMALLEST_SIDES
    smallest = next((side for side in sides if _takes(net, side, side + 32)), None)
    size = (smallest, smallest + 32) if smallest else config.input_size[1:]
    images = torch.linspace(-1, 1, 3 * math.prod(size)).view(1, 3, *size)
    features = net.forward_features(images)
    backbone = _kind(net, features, size)(net, None if smallest else size)
    backbone.smallest_side = smallest or 0
    last = backbone.feature_map(images)
    backbone.width = backbone.embed(last).shape[1]
    backbone.staged = backbone.staged and _gives_maps(backbone, images, last)
    return backbone


def _takes(net: Any, height: int, width: int) -> bool:
    try:
        net.forward_features(torch.zeros(1, 3, height, width))
    except _REFUSALS:
        return False
    return True


def _kind(net: Any, features: Any, size: tuple[int, int]) -> type[TimmBackbone]:
    axes = getattr(features, "ndim", None)
    if axes == 3:
        patches = features.shape[1] - prefix_tokens(net)
        rows = math.sqrt(max(patches, 0) * size[0] / size[1])
        if patches > 2 and rows.is_integer():
            return TokenBackbone
    return TimmBackbone if axes == 4 else VectorBackbone


def _gives_maps(backbone: TimmBackbone, images: torch.Tensor, last: torch.Tensor) -> bool:
    """Some networks' `forward_intermediates` stops short of their last layers."""
    try:
        return torch.equal(backbone.maps(images)[-1], last)
    except _REFUSALS:
        return False
