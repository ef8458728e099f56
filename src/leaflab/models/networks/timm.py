"""Any timm network as a backbone."""

from pathlib import Path

import torch
from timm.layers import PatchEmbed
from timm.models import VGG, VisionTransformer

from leaflab.core.settings import Section
from leaflab.models.leafnet import Backbone
from leaflab.models.pretrained import Weights
from leaflab.models.timm_backbones import (
    TimmBackbone,
    TokenBackbone,
    VGGBackbone,
    ViTBackbone,
    timm_config,
    timm_net,
    timm_weights,
)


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
    only_size = config.input_size[1:] if config.fixed_input_size else None
    with torch.no_grad():
        features = net.eval().forward_features(torch.zeros(1, 3, *(only_size or (128, 128))))
    kind = TokenBackbone if features.ndim == 3 else TimmBackbone
    return kind(net.train(), only_size)
