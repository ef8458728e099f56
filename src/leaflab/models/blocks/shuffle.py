"""ShuffleNet's channel split and shuffle, in forms that are quick to train and to export."""

import torch
from torch import Tensor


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
