"""Any timm network as a backbone."""

import math
from pathlib import Path
from typing import Any

import torch
from timm.models import is_model_in_modules
from torch import Tensor, nn

from leaflab.models.leafnet import Backbone
from leaflab.models.pretrained import Weights
from leaflab.models.timm_nets import timm_config, timm_net, timm_weights
from leaflab.settings.base import Section

# Modules of timm whose transformers can fit their position embedding to the input.
RESIZABLE = ("vision_transformer", "deit", "eva")


class Options(Section):
    name: str


class TimmBackbone(Backbone):
    def __init__(self, net: Any, only_size: tuple[int, int] | None = None) -> None:
        super().__init__()
        self.net = net
        self.only_size = only_size
        self.width = getattr(net, "head_hidden_size", net.num_features)
        self.mean, self.std = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
        self.channels_last = getattr(net, "output_fmt", None) == "NHWC"

    def features(self, images: Tensor) -> Tensor:
        if self.only_size:
            images = nn.functional.interpolate(images, self.only_size, mode="bilinear")
        return self.net.forward_features(images)

    def feature_map(self, images: Tensor) -> Tensor:
        features = self.features(images)
        return features.permute(0, 3, 1, 2) if self.channels_last else features

    def embed(self, feature_map: Tensor) -> Tensor:
        features = feature_map.permute(0, 2, 3, 1) if self.channels_last else feature_map
        return self.net.forward_head(features, pre_logits=True)


class TokenBackbone(TimmBackbone):
    """A transformer. The embedding is the patches' mean beside the class token, as in DINOv2."""

    def __init__(self, net: Any, only_size: tuple[int, int] | None) -> None:
        super().__init__(net, only_size)
        self.prefix_tokens = getattr(net, "num_prefix_tokens", int(hasattr(net, "cls_token")))
        self.width = net.num_features * (2 if self.prefix_tokens else 1)
        self.norm = getattr(net, "fc_norm", None) or nn.Identity()
        net.fc_norm = net.attn_pool = None
        if getattr(net, "dynamic_img_size", False):
            self.size_multiple = net.patch_embed.patch_size[0]

    def feature_map(self, images: Tensor) -> Tensor:
        tokens = self.norm(self.features(images))
        patches = tokens[:, self.prefix_tokens :]
        if self.prefix_tokens:
            patches = torch.cat([patches, tokens[:, :1].expand_as(patches)], dim=2)
        height, width = self.only_size or images.shape[2:]
        rows = round(math.sqrt(patches.shape[1] * height / width))
        return patches.unflatten(1, (rows, -1)).permute(0, 3, 1, 2)

    def embed(self, feature_map: Tensor) -> Tensor:
        return Backbone.embed(self, feature_map)


def weights(options: Options) -> Weights | None:
    return timm_weights(options.name)


def build(options: Options, weights_file: Path | None) -> Backbone:
    config = timm_config(options.name)
    if is_model_in_modules(options.name, RESIZABLE):
        return TokenBackbone(timm_net(options.name, weights_file, dynamic_img_size=True), None)
    net = timm_net(options.name, weights_file)
    only_size = config.input_size[1:] if config.fixed_input_size else None
    with torch.no_grad():
        features = net.eval().forward_features(torch.zeros(1, 3, *(only_size or (128, 128))))
    kind = TokenBackbone if features.ndim == 3 else TimmBackbone
    return kind(net.train(), only_size)
