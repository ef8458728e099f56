"""Any timm network as a backbone."""

from typing import Any

import timm
from torch import Tensor

from leaflab.models.leafnet import Backbone


class TimmBackbone(Backbone):
    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        extra: dict[str, Any] = {"dynamic_img_size": True} if name.startswith("vit_") else {}
        self.net: Any = timm.create_model(name, pretrained=pretrained, num_classes=0, **extra)
        self.pretrained = pretrained
        self.width = self.net.head_hidden_size
        self.mean, self.std = self.net.pretrained_cfg["mean"], self.net.pretrained_cfg["std"]

    def feature_map(self, images: Tensor) -> Tensor:
        features: Tensor = self.net.forward_features(images)
        return features

    def embed(self, feature_map: Tensor) -> Tensor:
        embedding: Tensor = self.net.forward_head(feature_map, pre_logits=True)
        return embedding
