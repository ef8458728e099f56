"""ELU by way of exp. PyTorch's CPU kernel uses expm1, which took a quarter of a training step."""

from typing import Any

import torch
from torch import Tensor, nn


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
