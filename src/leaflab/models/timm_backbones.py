"""timm's several kinds of network behind the one Backbone interface."""

import math
from typing import Any

import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from leaflab.models.leafnet import Backbone, resized
from leaflab.models.timm_pooling import speed_up_pooling


class TimmBackbone(Backbone):
    """`only_size` is the height and width of a network that can take no other."""

    def __init__(self, net: Any, only_size: tuple[int, int] | None = None) -> None:
        super().__init__()
        self.net = net
        speed_up_pooling(net)
        self.only_size = only_size
        self.width = net.head_hidden_size
        self.mean, self.std = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
        self.gives_nhwc = getattr(net, "output_fmt", None) == "NHWC"

    def features(self, images: Tensor) -> Tensor:
        sized = resized(images, self.only_size) if self.only_size else images
        return self.net.forward_features(sized)

    def feature_map(self, images: Tensor) -> Tensor:
        features = self.features(images)
        return features.permute(0, 3, 1, 2) if self.gives_nhwc else features

    def embed(self, feature_map: Tensor) -> Tensor:
        features = feature_map.permute(0, 2, 3, 1) if self.gives_nhwc else feature_map
        return self.net.forward_head(features, pre_logits=True)


class VGGBackbone(TimmBackbone):
    def embed(self, feature_map: Tensor) -> Tensor:
        # The dense layers need the 7×7 map that 224 pixels give.
        return super().embed(resized(feature_map, (7, 7)))


class TokenBackbone(TimmBackbone):
    """A transformer. The embedding is the patches' mean beside the class token, as in DINOv2."""

    def __init__(self, net: Any, only_size: tuple[int, int] | None = None) -> None:
        super().__init__(net, only_size)
        self.prefix_tokens = getattr(net, "num_prefix_tokens", int(hasattr(net, "cls_token")))
        self.width = net.num_features * (2 if self.prefix_tokens else 1)
        self.norm = getattr(net, "fc_norm", None) or nn.Identity()
        net.fc_norm = net.attn_pool = None

    def feature_map(self, images: Tensor) -> Tensor:
        tokens = self.norm(self.features(images))
        patches = tokens[:, self.prefix_tokens :]
        if self.prefix_tokens:
            patches = torch.cat([patches, tokens[:, :1].expand_as(patches)], dim=2)
        height, width = self.only_size or images.shape[2:]
        rows = round(math.sqrt(patches.shape[1] * height / width))
        columns = int(patches.shape[1]) // rows
        return patches.reshape(-1, rows, columns, self.width).permute(0, 3, 1, 2)

    def embed(self, feature_map: Tensor) -> Tensor:
        return Backbone.embed(self, feature_map)


class ViTBackbone(TokenBackbone):
    """Takes any size. timm's own way to do so smooths the positions, which ONNX can't."""

    def __init__(self, net: Any) -> None:
        super().__init__(net)
        net.patch_embed.strict_img_size = False
        self.size_multiple = net.patch_embed.patch_size[0]

    def features(self, images: Tensor) -> Tensor:
        net = self.net
        grid = [int(side) // self.size_multiple for side in images.shape[2:]]
        placed_prefix = 0 if net.no_embed_class else self.prefix_tokens
        positions = resample_abs_pos_embed(
            net.pos_embed, grid, net.patch_embed.grid_size, placed_prefix, antialias=False
        )
        patches = net.patch_embed(images).flatten(1, -2)
        learned = [token for token in (net.cls_token, net.reg_token) if token is not None]
        prefix = [token.expand(patches.shape[0], -1, -1) for token in learned]
        positions = nn.functional.pad(positions, (0, 0, self.prefix_tokens - placed_prefix, 0))
        tokens = torch.cat([*prefix, patches], dim=1) + positions
        return net.norm(net.blocks(net.norm_pre(tokens)))
