"""Convolution, batch norm and activation, padded so that only the stride changes the size."""

from collections.abc import Callable

from torch import nn

Activation = Callable[[], nn.Module]


def conv_bn(
    inputs: int,
    outputs: int,
    kernel: int | tuple[int, int] = 1,
    activation: Activation = nn.Identity,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
) -> nn.Sequential:
    height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (height // 2 * dilation, width // 2 * dilation)
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


def depthwise_bn(
    width: int, kernel: int, activation: Activation = nn.Identity, *, stride: int = 1
) -> nn.Sequential:
    return conv_bn(width, width, kernel, activation, stride=stride, groups=width)
