"""timm's networks and weights by name, and its several kinds of network as backbones."""

import difflib
import math
from pathlib import Path
from typing import Any

import timm
import torch
from timm.layers import SEModule, resample_abs_pos_embed
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

from leaflab.core.errors import unknown_name
from leaflab.models.blocks.basic import GlobalAverage, average
from leaflab.models.leafnet import Backbone, resized
from leaflab.models.pretrained import HubWeights, UrlWeights, Weights


def timm_config(name: str) -> Any:
    """`name` is an architecture, with or without the tag of its weights."""
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        alike = difflib.get_close_matches(architecture, timm.list_models(), n=8, cutoff=0)
        raise unknown_name("timm network", name, [*alike, "any other in timm.list_models()"])
    tagged = timm.list_pretrained(f"{architecture}.*")
    if name not in (architecture, *tagged):
        raise unknown_name("timm weights", name, tagged or [architecture])
    return timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()


def timm_weights(name: str) -> Weights | None:
    config = timm_config(name)
    if config.hf_hub_id:
        return HubWeights(config.hf_hub_id, config.hf_hub_filename or "model.safetensors")
    return UrlWeights(config.url) if config.url else None


def timm_net(name: str, weights_file: Path | None) -> Any:
    """The network without its classifier."""
    source = {"file": str(weights_file), "custom_load": False} if weights_file else None
    # Asked for no classifier, timm would pass over missing weights, so it goes afterwards.
    net: Any = timm.create_model(name, pretrained=bool(source), pretrained_cfg_overlay=source)
    net.reset_classifier(0)
    return net


class _SEModule(SEModule):
    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(self.fc2(self.act(self.bn(self.fc1(average(x))))))


class _SqueezeExcite(SqueezeExcite):
    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(self.conv_expand(self.act1(self.conv_reduce(average(x)))))


QUICKER: dict[type, type] = {SEModule: _SEModule, SqueezeExcite: _SqueezeExcite}


def speed_up_pooling(net: nn.Module) -> None:
    """Changes the layers in place; outputs, parameters and their names stay as they are."""
    for name, layer in list(net.named_modules()):
        if type(layer) in QUICKER and not getattr(layer, "add_maxpool", False):
            layer.__class__ = QUICKER[type(layer)]
        if type(layer) is nn.AdaptiveAvgPool2d and layer.output_size == 1:
            net.set_submodule(name, GlobalAverage())


class TimmBackbone(Backbone):
    """`only_size` is the height and width of a network that can take no other."""

    smallest_side = 0  # a smaller input is enlarged

    def __init__(self, net: Any, only_size: tuple[int, int] | None = None) -> None:
        super().__init__()
        self.net = net
        speed_up_pooling(net)
        self.only_size = only_size
        self.width = getattr(net, "head_hidden_size", 0)
        self.mean, self.std = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
        self.gives_nhwc = getattr(net, "output_fmt", None) == "NHWC"
        self.staged = type(self) is TimmBackbone and not (only_size or self.gives_nhwc)

    def size_for(self, images: Tensor) -> tuple[int, int]:
        height, width = (max(int(side), self.smallest_side) for side in images.shape[2:])
        return self.only_size or (height, width)

    def sized(self, images: Tensor) -> Tensor:
        size = self.size_for(images)
        return images if size == tuple(map(int, images.shape[2:])) else resized(images, size)

    def features(self, images: Tensor) -> Tensor:
        return self.net.forward_features(self.sized(images))

    def feature_map(self, images: Tensor) -> Tensor:
        features = self.features(images)
        return features.permute(0, 3, 1, 2) if self.gives_nhwc else features

    def maps(self, images: Tensor) -> list[Tensor]:
        if not self.staged:
            return super().maps(images)
        last, earlier = self.net.forward_intermediates(self.sized(images))
        return list({int(found.shape[2]): found for found in (*earlier, last)}.values())

    def embed(self, feature_map: Tensor) -> Tensor:
        features = feature_map.permute(0, 2, 3, 1) if self.gives_nhwc else feature_map
        return self.net.forward_head(features, pre_logits=True)


class VGGBackbone(TimmBackbone):
    def embed(self, feature_map: Tensor) -> Tensor:
        # The dense layers need the 7×7 map that 224 pixels give.
        return super().embed(resized(feature_map, (7, 7)))


class VectorBackbone(TimmBackbone):
    """A network that ends in no map of the photo, such as CrossViT; its heat map is flat."""

    def feature_map(self, images: Tensor) -> Tensor:
        return self.net.forward_head(self.features(images), pre_logits=True)[:, :, None, None]

    def embed(self, feature_map: Tensor) -> Tensor:
        return Backbone.embed(self, feature_map)


def prefix_tokens(net: Any) -> int:
    """How many tokens stand before the patches."""
    has_class_token = any(name.startswith("cls_token") for name in dir(net))
    return getattr(net, "num_prefix_tokens", int(has_class_token))


class TokenBackbone(TimmBackbone):
    """A transformer. The embedding is the patches' mean beside the class token, as in DINOv2."""

    def __init__(self, net: Any, only_size: tuple[int, int] | None = None) -> None:
        super().__init__(net, only_size)
        self.prefix_tokens = prefix_tokens(net)
        self.width = net.num_features * (2 if self.prefix_tokens else 1)
        self.norm = getattr(net, "fc_norm", None) or nn.Identity()
        net.fc_norm = net.attn_pool = None

    def feature_map(self, images: Tensor) -> Tensor:
        return self._last_map(self.features(images), images)

    def _last_map(self, tokens: Tensor, images: Tensor) -> Tensor:
        return self._on_grid(self._last_patches(tokens), images)

    def _last_patches(self, tokens: Tensor) -> Tensor:
        tokens = self.norm(tokens)
        patches = tokens[:, self.prefix_tokens :]
        if self.prefix_tokens:
            patches = torch.cat([patches, tokens[:, :1].expand_as(patches)], dim=2)
        return patches

    def _on_grid(self, patches: Tensor, images: Tensor) -> Tensor:
        height, width = self.size_for(images)
        rows = round(math.sqrt(patches.shape[1] * height / width))
        columns = int(patches.shape[1]) // rows
        return patches.reshape(-1, rows, columns, int(patches.shape[2])).permute(0, 3, 1, 2)

    def embed(self, feature_map: Tensor) -> Tensor:
        return Backbone.embed(self, feature_map)


class ViTBackbone(TokenBackbone):
    """Takes any size. timm's own way to do so smooths the positions, which ONNX can't."""

    def __init__(self, net: Any) -> None:
        super().__init__(net)
        net.patch_embed.strict_img_size = False
        self.size_multiple = net.patch_embed.patch_size[0]

    def feature_map(self, images: Tensor) -> Tensor:
        if not (self.training and self.drop_patches):
            return self.maps(images)[-1]
        # Fewer patches cost less, and unlike a smaller picture they keep the fine texture.
        prefix, patches = self._first_tokens(images).tensor_split([self.prefix_tokens], 1)
        count = max(1, int(patches.shape[1] * (1 - self.drop_patches)))
        kept = torch.rand(patches.shape[:2], device=patches.device).argsort(1)[:, :count, None]
        tokens = torch.cat([prefix, patches.take_along_dim(kept, 1)], 1)
        return self._last_patches(self.net.norm(self.net.blocks(tokens))).mT[..., None]

    def maps(self, images: Tensor) -> list[Tensor]:
        """After each quarter of the blocks; all have the same size."""
        tokens, blocks, maps = self._first_tokens(images), self.net.blocks, []
        for done, block in enumerate(blocks, 1):
            tokens = block(tokens)
            if done in (len(blocks) * quarter // 4 for quarter in (1, 2, 3)):
                maps.append(self._on_grid(tokens[:, self.prefix_tokens :], images))
        return [*maps, self._last_map(self.net.norm(tokens), images)]

    def _first_tokens(self, images: Tensor) -> Tensor:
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
        return net.norm_pre(torch.cat([*prefix, patches], dim=1) + positions)
