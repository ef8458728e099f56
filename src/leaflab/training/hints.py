"""Hints (Romero et al. 2015): a student learns to predict its teacher's feature maps.

An answer tells a few numbers about a photo. The maps tell thousands, and with them what the teacher
learnt from ImageNet, which a network from scratch can't get from a few thousand leaves.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from leaflab.models.leafnet import LeafNet, resized

Maps = dict[int, Tensor]  # by level: how many times as fine as the network's last map
_FINER_LEVELS = (2, 4)


def _halving_stages(model: LeafNet, pixels: Tensor) -> dict[int, nn.Module]:
    """Each by the level of the map that it takes in. A transformer has none."""
    by_height = {}

    # A stage ends after its layers do, so the outermost one stays.
    def note(layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        sizes = [each.shape[2:] for each in (*inputs, output) if isinstance(each, Tensor)]
        if len(sizes) == len(sizes[0]) == 2 and sizes[0] == tuple(2 * side for side in sizes[1]):
            by_height[sizes[0][0]] = layer

    with ExitStack() as hooks:
        for layer in model.backbone.modules():
            hooks.enter_context(layer.register_forward_hook(note))
        last = model.feature_map(pixels).shape[2]
    return {level: by_height[level * last] for level in _FINER_LEVELS if level * last in by_height}


class Tapped(nn.Module):
    """A model that gives its feature maps beside its logits."""

    def __init__(self, model: LeafNet) -> None:
        super().__init__()
        self.model = model.eval()
        side = 8 * model.backbone.size_multiple
        blank = torch.zeros(1, side, side, 3, device=model.mean.device)
        with torch.no_grad():
            self._stages = _halving_stages(model, blank)
            self.widths = {level: found.shape[1] for level, found in self(blank)[1].items()}

    def forward(self, pixels: Tensor) -> tuple[dict[str, Tensor], Maps]:
        maps: Maps = {}

        def keep(level: int, _stage: nn.Module, inputs: tuple[Tensor]) -> None:
            (maps[level],) = inputs

        with ExitStack() as hooks:
            for level, stage in self._stages.items():
                hooks.enter_context(stage.register_forward_pre_hook(partial(keep, level)))
            maps[1] = self.model.feature_map(pixels)
        return self.model.classify(self.model.backbone.embed(maps[1])), maps


class Student(nn.Module):
    """A model that gives its guesses at a teacher's maps, if any are wanted, beside its logits."""

    def __init__(self, model: LeafNet, wanted_widths: Mapping[int, int]) -> None:
        super().__init__()
        self.network = Tapped(model) if wanted_widths else model
        widths = self.network.widths if isinstance(self.network, Tapped) else {}
        self.guessers = nn.ModuleDict(
            {
                str(level): nn.Conv2d(width, wanted_widths[level], 1)
                for level, width in widths.items()
                if level in wanted_widths
            }
        )

    def forward(self, pixels: Tensor) -> tuple[dict[str, Tensor], Maps]:
        if not self.guessers:
            return self.network(pixels), {}
        logits, maps = self.network(pixels)
        return logits, {int(n): guess(maps[int(n)]) for n, guess in self.guessers.items()}


def hint_loss(guesses: Maps, maps: Maps) -> Tensor:
    """The share of the maps' variance that the guesses miss, with every channel counting alike."""
    gaps = []
    for level, guess in guesses.items():
        wanted = F.batch_norm(maps[level], None, None, training=True, eps=1e-3).float()
        if wanted.shape != guess.shape:
            wanted = resized(wanted, (guess.shape[2], guess.shape[3]))
        gaps.append(F.mse_loss(guess.float(), wanted))
    return torch.stack(gaps).mean()
