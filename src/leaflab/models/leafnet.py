"""Every model is this one class: a backbone, and a head for each task."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from leaflab.models.blocks.basic import average
from leaflab.tasks.task import all_tasks


def resized(maps: Tensor, size: tuple[int, int]) -> Tensor:
    return nn.functional.interpolate(maps, size, mode="bilinear")


class Backbone(nn.Module):
    """Registers its layers in the order in which they run, so that the first can be frozen."""

    width: int  # of the embedding
    pretrained: bool = False  # whether any weights were loaded
    size_multiple: int = 32  # of the input's height and width
    drop_patches: float = 0  # the share that a transformer's `feature_map` skips in training
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)

    def feature_map(self, images: Tensor) -> Tensor:
        """(N, 3, H, W), normalised, to (N, C, h, w)."""
        raise NotImplementedError

    def maps(self, images: Tensor) -> list[Tensor]:
        """The last map of each size, from fine to coarse, ending with `feature_map`."""
        return [self.feature_map(images)]

    def embed(self, feature_map: Tensor) -> Tensor:
        """(N, C, h, w) to (N, width), for any h and w down to 1."""
        return average(feature_map).flatten(1)


class LeafNet(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Backbone, tasks: Mapping[str, int]) -> None:
        super().__init__()
        self.backbone = backbone
        self.tasks = [all_tasks()[name] for name in tasks]
        self.register_buffer("mean", 255 * torch.tensor(backbone.mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(backbone.std).view(1, 3, 1, 1))
        self.heads = nn.ModuleDict({t.name: t.head(self, tasks[t.name]) for t in self.tasks})

    def normalised(self, pixels: Tensor) -> Tensor:
        """Takes uint8 pixels (N, H, W, 3); permuting them gives channels-last with no copy."""
        if torch.jit.is_tracing():
            return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std
        # A whole row at a time: a CPU takes ten times as long over three values at a time.
        mean, std = (x.view(1, 3).repeat(pixels.shape[2], 1) for x in (self.mean, self.std))
        return pixels.to(torch.float32, copy=True).sub_(mean).div_(std).permute(0, 3, 1, 2)

    def feature_map(self, pixels: Tensor) -> Tensor:
        return self.backbone.feature_map(self.normalised(pixels))

    def maps(self, pixels: Tensor) -> list[Tensor]:
        return self.backbone.maps(self.normalised(pixels))

    @torch.no_grad()
    def map_widths(self) -> list[int]:
        side, training = 4 * self.backbone.size_multiple, self.backbone.training
        self.backbone.eval()
        maps = self.maps(torch.zeros(1, side, side, 3, device=self.mean.device))
        self.backbone.train(training)
        return [found.shape[1] for found in maps]

    def embed(self, pixels: Tensor) -> Tensor:
        return self.backbone.embed(self.feature_map(pixels))

    def classify(self, embedding: Tensor) -> dict[str, Tensor]:
        """The logits of the tasks that give one answer for a photo."""
        return {t.name: self.heads[t.name](embedding) for t in self.tasks if not t.per_pixel}

    def outputs(self, pixels: Tensor, maps: Sequence[Tensor]) -> dict[str, Tensor]:
        """The logits of all tasks."""
        dense = [task.name for task in self.tasks if task.per_pixel]
        logits = self.classify(self.backbone.embed(maps[-1]))
        return logits | {name: self.heads[name](self.normalised(pixels), maps) for name in dense}

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        if any(task.per_pixel for task in self.tasks):
            return self.outputs(pixels, self.maps(pixels))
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
