"""MobileNetV3-Small with the three changes of Gu et al. 2025."""

from pathlib import Path
from typing import Any

from torch import nn

from leaflab.core.settings import Section
from leaflab.models.blocks.attention import ICA
from leaflab.models.blocks.basic import ELU, added, conv_bn
from leaflab.models.blocks.sandglass import Sandglass
from leaflab.models.leafnet import Backbone
from leaflab.models.pretrained import Weights
from leaflab.models.timm_backbones import TimmBackbone, timm_net, timm_weights

BASE = "mobilenetv3_small_100.lamb_in1k"


class Options(Section):
    sandglass: bool = False
    wide_shortcuts: bool = False  # how the sandglass reads the paper's table
    ica: bool = False
    elu: bool = False


def blocks_of(net: Any) -> list[Any]:
    """The eleven blocks of the paper's table; timm's last stage is the 1×1 to 576."""
    return [block for stage in net.blocks[:-1] for block in stage]


def open_ica(width: int) -> ICA:
    """Both gates start at 0.95, so that the block starts out close to doing nothing."""
    ica = ICA(width)
    for gate in (ica.row_gate, ica.column_gate):
        weight, bias = gate.parameters()
        nn.init.zeros_(weight)
        nn.init.constant_(bias, 3)
    return added(ica)


def swap_se_for_ica(net: Any) -> None:
    for block in blocks_of(net):
        if not isinstance(block.se, nn.Identity):
            block.se = open_ica(block.conv_dw.out_channels)


def use_elu(net: Any) -> None:
    for name, module in list(net.blocks.named_modules()):
        if isinstance(module, nn.ReLU):
            net.blocks.set_submodule(name, ELU())
    net.act2 = ELU()


def use_sandglass(net: Any, options: Options) -> None:
    """Turn each block inside out: its expanded width goes to the ends, its output to the waist.

    With wide shortcuts, a block that has a shortcut in the base keeps its input's width, and so
    its shortcut. The last block then ends at 288 channels, and the base's 1×1 to 576 follows.
    """
    inputs = net.conv_stem.out_channels
    stages = []
    for block in blocks_of(net):
        depthwise = block.conv_dw
        outputs = inputs if options.wide_shortcuts and block.has_skip else depthwise.out_channels
        attention = block.se
        if outputs != depthwise.out_channels and not isinstance(attention, nn.Identity):
            attention = open_ica(outputs) if options.ica else narrowed(attention, outputs)
        stages.append(
            Sandglass(
                inputs,
                getattr(block, "conv_pwl", block.conv_pw).out_channels,
                outputs,
                type(block.bn1.act),
                kernel=depthwise.kernel_size[0],
                stride=depthwise.stride[0],
                attention=attention,
            )
        )
        inputs = outputs
    widen = conv_bn(inputs, net.num_features, 1, nn.Hardswish)
    net.blocks = nn.Sequential(*stages, widen if inputs < net.num_features else widen[-1])
    net.stage_ends = [0, 1, 3, 8, 12]  # where timm finds the last map of each size


def narrowed(se: Any, width: int) -> nn.Module:
    return type(se)(width, rd_channels=width // 4, gate_layer=type(se.gate))


def weights(options: Options) -> Weights | None:
    return None if options.sandglass else timm_weights(BASE)


def build(options: Options, weights_file: Path | None) -> Backbone:
    net = timm_net(BASE, weights_file)
    if options.ica:
        swap_se_for_ica(net)
    if options.sandglass:
        use_sandglass(net, options)
    if options.ica:
        net.blocks.append(open_ica(net.num_features))
    if options.elu:
        use_elu(net)
    return TimmBackbone(net)
