"""The lesion task's decoder and losses.

The decoder is a feature pyramid (Lin et al. 2017) on whatever maps the backbone has, with a short
branch on the pixels themselves: a backbone's first layers are frozen, and a transformer has no
fine map at all.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from leaflab.core.lesions import CLEAR, LEAF, LESION, SHARE_FLOOR
from leaflab.tasks.task import UNLABELLED

_SHARPNESS = 3  # of the logits that a share is summed from, so that doubt can't pass for area
_GRADE_WEIGHT = 0.5
_DECODED_SHARE = 0.6  # of a batch, which has its masks first: the other photos teach it little
# Batch norm undoes a convolution's scale, so weights that start small only learn faster.
_FIRST_SCALE = 0.1


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride) // 2, bias=False)
    convolution.weight.data *= _FIRST_SCALE
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    return (
        maps if list(maps.shape[2:]) == list(size) else F.interpolate(maps, size, mode="bilinear")
    )


class Decoder(nn.Module):
    """While it learns, it gives logits at half the size, and for the first images alone."""

    def __init__(
        self, map_widths: Sequence[int], classes: int, widths: Sequence[int] = (96, 64, 64)
    ) -> None:
        super().__init__()
        coarsest, *finer = map_widths[::-1]
        self.top = _layer(coarsest, widths[0], 1)
        self.sides = nn.ModuleList(_layer(*pair, 1) for pair in zip(finer, widths, strict=False))
        self.pixels = _layer(3, widths[-1], 4, 4)
        self.steps = nn.ModuleList(map(_layer, widths, [*widths[1:], widths[-1]], strict=True))
        self.out = nn.Conv2d(widths[-1], 4 * classes, 3, padding=1)
        assert self.out.bias is not None
        nn.init.constant_(self.out.bias[4 * LESION :], -3)  # lesions are rare from the start

    def forward(self, images: Tensor, maps: Sequence[Tensor]) -> Tensor:
        if self.training:
            count = math.ceil(_DECODED_SHARE * len(images))
            images, maps = images[:count], [found[:count] for found in maps]
        size = [int(side) for side in images.shape[2:]]
        merged = self.top(maps[-1])
        for level, (step, stride) in enumerate(zip(self.steps, (16, 8, 4), strict=True)):
            grid = [max(1, side // stride) for side in size]
            merged = _resized(merged, grid)
            if level < len(self.sides):
                merged = merged + _resized(self.sides[level](maps[-2 - level]), grid)
            if step is self.steps[-1]:
                merged = merged + self.pixels(_resized(images, [stride * side for side in grid]))
            merged = step(merged)
        logits = F.pixel_shuffle(self.out(merged), 2)
        return logits if self.training else _resized(logits, size)


def _coverage(targets: Tensor, logits: Tensor) -> Tensor:
    """How much of each of the logits' pixels is ground, leaf, lesion and clear."""
    codes = torch.arange(CLEAR + 1, device=targets.device, dtype=torch.uint8).view(-1, 1, 1)
    marked = (targets.to(torch.uint8)[:, None] == codes).view(torch.uint8).float()
    return _resized(marked, logits.shape[2:])


def _cross_entropy(log_chances: Tensor, coverage: Tensor) -> Tensor:
    no_lesion = torch.logaddexp(log_chances[:, 0], log_chances[:, LEAF])
    return -(log_chances * coverage[:, :CLEAR]).sum() - (no_lesion * coverage[:, CLEAR]).sum()


def mask_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, and Dice over the batch's lesions, which are too few pixels to weigh in it."""
    coverage = _coverage(targets[: len(logits)], logits)
    log_chances, labelled = logits.float().contiguous().log_softmax(1), coverage.sum(1)
    found, drawn = log_chances[:, LESION].exp() * labelled, coverage[:, LESION]
    dice = (2 * (found * drawn).sum() + 1) / (found.square().sum() + drawn.square().sum() + 1)
    return _cross_entropy(log_chances, coverage) / labelled.sum().clamp(min=1) + 1 - dice


def grade_loss(logits: Tensor, grades: Tensor, limits: Sequence[float]) -> Tensor:
    """How far each share lies outside its grade's limits, so that a photo without a mask teaches.

    It can only move leaf to lesion and back: a share could also be raised by marking the ground.
    """
    ground, leaf, lesion = (_SHARPNESS * logits[..., ::2, ::2].float()).unbind(1)
    on_leaf = (torch.maximum(leaf, lesion) > ground).float()
    share = (on_leaf * (lesion - leaf).sigmoid()).sum((1, 2)) / on_leaf.sum((1, 2)).clamp(min=1)
    grades = grades[: len(logits)]
    measured, misses = (share + SHARE_FLOOR).log(), []
    for grade, limit in enumerate(limits):
        beyond = measured - math.log(limit + SHARE_FLOOR)
        misses.append(torch.where(grades > grade, -beyond, beyond).relu())
    graded = grades != UNLABELLED
    return _GRADE_WEIGHT * (torch.stack(misses).sum(0) * graded).sum() / graded.sum().clamp(min=1)


def lesion_tally(logits: Tensor, targets: Tensor) -> list[Tensor]:
    """Its `accuracy` is the lesions' IoU, from every other pixel."""
    drawn = F.interpolate(targets[: len(logits), None].to(torch.uint8), logits.shape[2:])[:, 0]
    found = (logits[:, LESION] > torch.maximum(logits[:, 0], logits[:, LEAF])) & (drawn <= CLEAR)
    both, either = (found & (drawn == LESION)).sum(), (found | (drawn == LESION)).sum()
    return [(either - both).float(), both, either]
