"""ResNet50 with the changes of three papers.

Pyramid and over-parameterised convolutions: Dai et al. 2023. Attention after each bottleneck's
last convolution: Tang et al. 2024 and Feng et al. 2024.
"""

from pathlib import Path
from typing import Any, Literal

import torch
from timm.layers import SEModule
from timm.layers.cbam import CbamModule
from torch import nn

from leaflab.core.settings import Section
from leaflab.models.blocks.basic import added
from leaflab.models.blocks.do_conv import DOConv
from leaflab.models.blocks.pyconv import Level, PyConv, seed_pyconv
from leaflab.models.leafnet import Backbone
from leaflab.models.pretrained import Weights
from leaflab.models.timm_backbones import TimmBackbone, timm_net, timm_weights

BASE = "resnet50.a1_in1k"
PYRAMIDS = {
    "layer1": (Level(3, 1, 16), Level(5, 4, 16), Level(7, 8, 16), Level(9, 16, 16)),
    "layer2": (Level(3, 1, 32), Level(5, 4, 32), Level(7, 8, 64)),
    "layer3": (Level(3, 1, 128), Level(5, 4, 128)),
}


class Options(Section):
    attention: Literal["none", "se", "cbam"] = "none"
    pyconv: bool = False
    do_conv: bool = False


def half_open_se(width: int) -> tuple[nn.Module, float]:
    se = SEModule(width)
    for parameter in se.fc2.parameters():
        nn.init.zeros_(parameter)
    return se, 0.5


def half_open_cbam(width: int) -> tuple[nn.Module, float]:
    cbam = CbamModule(width)
    nn.init.zeros_(cbam.channel.fc2.weight)
    nn.init.zeros_(cbam.spatial.conv.bn.weight)
    return cbam, 0.25


# Each gives a block whose gates start out constant, and the share of its input that gets through.
ATTENTIONS = {"se": half_open_se, "cbam": half_open_cbam}


@torch.no_grad()
def add_attention(bottleneck: Any, kind: str) -> None:
    """The norm before the gates makes up for them, so the output starts out unchanged."""
    gates, share = ATTENTIONS[kind](bottleneck.bn3.num_features)
    bottleneck.se = added(gates)
    bottleneck.bn3.weight /= share
    bottleneck.bn3.bias /= share


def add_pyramid(bottleneck: Any, levels: tuple[Level, ...], pretrained: bool) -> None:
    pyramid = PyConv(bottleneck.conv2.in_channels, levels, bottleneck.stride)
    if pretrained:
        seed_pyconv(pyramid, bottleneck)
    bottleneck.conv2 = added(pyramid)


def over_parameterise(bottleneck: Any) -> None:
    for name, layer in list(bottleneck.conv2.named_modules(prefix="conv2")):
        if isinstance(layer, nn.Conv2d):
            bottleneck.set_submodule(name, added(DOConv(layer)))


def weights(options: Options) -> Weights | None:
    return timm_weights(BASE)


def build(options: Options, weights_file: Path | None) -> Backbone:
    net = timm_net(BASE, weights_file)
    for stage, levels in PYRAMIDS.items():
        for bottleneck in net.get_submodule(stage):
            if options.pyconv:
                add_pyramid(bottleneck, levels, pretrained=weights_file is not None)
            if options.do_conv:
                over_parameterise(bottleneck)
    if options.attention in ATTENTIONS:
        for bottleneck in (*net.layer1, *net.layer2, *net.layer3, *net.layer4):
            add_attention(bottleneck, options.attention)
    return TimmBackbone(net)
