"""SPD-Conv (Sunkara and Luo 2022): shrink a map by moving pixels to channels, losing none."""

from torch import nn

from leaflab.models.blocks.basic import conv_bn


def spd_conv(inputs: int, outputs: int, scale: int) -> nn.Sequential:
    return nn.Sequential(nn.PixelUnshuffle(scale), conv_bn(inputs * scale**2, outputs, 1, nn.ReLU))
