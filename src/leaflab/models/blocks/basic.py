"""Small layers that several networks share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Activation = Callable[[], nn.Module]


def added[Block: nn.Module](block: Block) -> Block:
    """Mark a block that the pretrained weights don't hold, so that training never freezes it."""
    for layer in block.modules():
        vars(layer)["is_added"] = True
    return block


def is_added(layer: nn.Module) -> bool:
    return "is_added" in vars(layer)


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


class _ELU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        negative_part = x.clamp(max=0).exp_().sub_(1)
        output = torch.maximum(x, negative_part, out=negative_part)
        ctx.save_for_backward(output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (output,) = ctx.saved_tensors
        return torch.addcmul(gradient, output.clamp(max=0), gradient)


class ELU(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return _ELU.apply(x) if x.requires_grad and x.is_cpu else nn.functional.elu(x)


def average(x: Tensor, axes: tuple[int, ...] = (2, 3)) -> Tensor:
    """`x.mean(axes, keepdim=True)`.

    The gradient of a mean is written out channels-first, which sends the layers before it down
    slow paths on a CPU. That of a sum is only broadcast.
    """
    if not (x.requires_grad and x.is_cpu):
        return x.mean(axes, keepdim=True)
    total = x.sum(axes, keepdim=True)
    return total / (x.numel() // total.numel())


class GlobalAverage(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return average(x)


def maps_of(layers: nn.Sequential, x: Tensor) -> list[Tensor]:
    """The last map of each size that the layers make."""
    by_height = {}
    for layer in layers:
        x = layer(x)
        by_height[int(x.shape[2])] = x
    return list(by_height.values())


def halves(x: Tensor) -> tuple[Tensor, Tensor]:
    first, second = x.split(int(x.shape[1]) // 2, dim=1)
    return first, second


def interleave(first: Tensor, second: Tensor) -> Tensor:
    """Concatenate the channels and shuffle them in two groups."""
    channels, height, width = map(int, first.shape[1:])
    if torch.jit.is_tracing():  # ONNX Runtime keeps channels first, where training keeps them last
        return torch.stack([first, second], dim=2).reshape(-1, 2 * channels, height, width)
    pairs = torch.stack([first.permute(0, 2, 3, 1), second.permute(0, 2, 3, 1)], dim=4)
    return pairs.flatten(3).permute(0, 3, 1, 2)
