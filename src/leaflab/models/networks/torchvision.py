"""The papers' comparison models that timm lacks."""

from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torchvision import models

from leaflab.core.settings import Section
from leaflab.models.blocks.basic import maps_of
from leaflab.models.leafnet import Backbone, resized
from leaflab.models.pretrained import UrlWeights, Weights


class Options(Section):
    name: Literal["alexnet", "googlenet", "shufflenet_v2_x0_5", "shufflenet_v2_x1_0"]


class Pooled(Backbone):
    """A network whose children run in order, up to global pooling."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        head = ("aux1", "aux2", "avgpool", "dropout", "fc")
        self.layers = nn.Sequential(*(m for name, m in net.named_children() if name not in head))
        self.width = net.fc.in_features

    def feature_map(self, images: Tensor) -> Tensor:
        return self.layers(images)

    def maps(self, images: Tensor) -> list[Tensor]:
        return maps_of(self.layers, images)


class GoogLeNet(Pooled):
    """Without the auxiliary classifiers."""

    mean = std = (0.5, 0.5, 0.5)


class AlexNet(Backbone):
    def __init__(self, net: Any) -> None:
        super().__init__()
        self.layers, self.pool = net.features[:-1], net.features[-1]
        self.dense = net.classifier[:-1]
        self.width = net.classifier[-1].in_features

    def feature_map(self, images: Tensor) -> Tensor:
        return self.layers(images)

    def embed(self, feature_map: Tensor) -> Tensor:
        # The dense layers need the 13×13 map that 224 pixels give.
        return self.dense(self.pool(resized(feature_map, (13, 13))).flatten(1))


BACKBONES = {"alexnet": AlexNet, "googlenet": GoogLeNet}
ARGUMENTS = {"googlenet": {"init_weights": False}}


def weights(options: Options) -> Weights:
    return UrlWeights(models.get_model_weights(options.name)["IMAGENET1K_V1"].url)


def build(options: Options, weights_file: Path | None) -> Backbone:
    net = models.get_model(options.name, **ARGUMENTS.get(options.name, {}))
    if weights_file:
        net.load_state_dict(torch.load(weights_file, "cpu", weights_only=True))
    return BACKBONES.get(options.name, Pooled)(net)
