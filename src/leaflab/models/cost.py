"""A model's size and work."""

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def count_macs(model: nn.Module, height: int, width: int) -> int:
    """Multiply-adds of the convolutions and matrix products for one photo."""
    device = next(model.parameters()).device
    pixels = torch.zeros(1, height, width, 3, dtype=torch.uint8, device=device)
    modes = {module: module.training for module in model.modules()}
    # The counter doesn't see inside the CPU's fused attention.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model.eval()(pixels)
    for module, training in modes.items():
        module.training = training
    return counter.get_total_flops() // 2
