"""Every model is this one class: a backbone, and a linear head for each task."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from leaflab.models.blocks.basic import average


def resized(maps: Tensor, size: tuple[int, int]) -> Tensor:
    return nn.functional.interpolate(maps, size, mode="bilinear")


class Backbone(nn.Module):
    """Registers its layers in the order in which they run, so that the first can be frozen."""

    width: int  # of the embedding
    pretrained: bool = False  # whether any weights were loaded
    size_multiple: int = 32  # of the input's height and width
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)

    def feature_map(self, images: Tensor) -> Tensor:
        """(N, 3, H, W), normalised, to (N, C, h, w)."""
        raise NotImplementedError

    def embed(self, feature_map: Tensor) -> Tensor:
        """(N, C, h, w) to (N, width), for any h and w down to 1."""
        return average(feature_map).flatten(1)


class LeafNet(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Backbone, tasks: Mapping[str, int]) -> None:
        super().__init__()
        self.backbone = backbone
        self.heads = nn.ModuleDict(
            {task: nn.Linear(backbone.width, n) for task, n in tasks.items()}
        )
        self.register_buffer("mean", 255 * torch.tensor(backbone.mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(backbone.std).view(1, 3, 1, 1))

    def feature_map(self, pixels: Tensor) -> Tensor:
        """Takes uint8 pixels (N, H, W, 3); permuting them gives channels-last with no copy."""
        return self.backbone.feature_map(
            (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std
        )

    def embed(self, pixels: Tensor) -> Tensor:
        return self.backbone.embed(self.feature_map(pixels))

    def classify(self, embedding: Tensor) -> dict[str, Tensor]:
        return {task: head(embedding) for task, head in self.heads.items()}

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return self.classify(self.embed(pixels))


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
