"""Faster gradients of depthwise convolutions on a CPU.

PyTorch's CPU backend has quick depthwise kernels for the forward pass, but falls back on generic
ones for the input gradient of a strided layer and for the weight gradient of a kernel over 3×3.
Those took two thirds of a MobileNetV3 step. Both gradients are themselves depthwise convolutions,
so here they run on the forward kernels.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight


def _input_gradient(gradient: Tensor, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
    if stride > 1:
        spread = torch.zeros_like(inputs)
        spread[:, :, ::stride, ::stride] = gradient
        gradient = spread
    return F.conv2d(gradient, weight.flip(2, 3), padding=weight.shape[2] // 2, groups=len(weight))


def _weight_gradient(gradient: Tensor, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
    photos, channels, height, width = inputs.shape
    kernel = weight.shape[2]
    if kernel == 3:
        return conv2d_weight(inputs, weight.shape, gradient, stride, 1, groups=channels)
    # Each photo's channel is correlated with its own gradient, and the photos are summed.
    planes = inputs.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
    filters = gradient.reshape(photos * channels, 1, *gradient.shape[2:])
    each = F.conv2d(planes, filters, padding=kernel // 2, dilation=stride, groups=len(filters))
    return each[0, :, :kernel, :kernel].unflatten(0, (photos, channels, 1)).sum(0)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Any, stride: int) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.stride = stride
        return F.conv2d(inputs, weight, bias, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        given = (gradient, inputs, weight, ctx.stride)
        return (
            _input_gradient(*given) if ctx.needs_input_grad[0] else None,
            _weight_gradient(*given) if ctx.needs_input_grad[1] else None,
            gradient.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None,
            None,
        )


class _DepthwiseConv2d(nn.Conv2d):
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else input.dtype
        bias = None if bias is None else bias.to(dtype)
        output: Tensor = _Depthwise.apply(input.to(dtype), weight.to(dtype), bias, self.stride[0])
        return output


def _is_plain_depthwise(layer: nn.Module) -> bool:
    if type(layer) is not nn.Conv2d:
        return False
    kernel = layer.kernel_size[0]
    return (
        layer.groups == layer.in_channels == layer.out_channels
        and kernel in (3, 5, 7)
        and layer.kernel_size == (kernel, kernel)
        and layer.padding == (kernel // 2, kernel // 2)
        and layer.padding_mode == "zeros"
        and layer.dilation == (1, 1)
        and layer.stride[0] == layer.stride[1]
    )


def speed_up_depthwise(model: nn.Module) -> None:
    """Changes the layers in place; their parameters and their names stay as they are."""
    for layer in filter(_is_plain_depthwise, model.modules()):
        layer.__class__ = _DepthwiseConv2d
