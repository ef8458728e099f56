"""Distillation: learning from a trained model's answers to the very same augmented photos.

A student from scratch also learns to predict its teacher's feature maps (Romero et al. 2015). An
answer tells a few numbers about a photo; the maps tell thousands, and with them what the teacher
learnt from ImageNet.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from leaflab.core.errors import LeaflabError
from leaflab.core.records import Labels, PlacedPhoto
from leaflab.models.leafnet import LeafNet, resized
from leaflab.models.registry import load_weights
from leaflab.training.start import refuse_leaks

_TEMPERATURE = 2.0
TEACHER_SHARE = 0.8  # of the loss; the labels get the rest
_HINT_WEIGHT = 32.0  # beside the answers' 1
_HINTED_MAPS = 3


class Student(nn.Module):
    """A model that gives its guesses at a teacher's last maps, if any are wanted, last first."""

    def __init__(self, model: LeafNet, wanted_widths: Sequence[int]) -> None:
        super().__init__()
        self.model = model
        widths = model.map_widths()[-_HINTED_MAPS:] if wanted_widths else []
        pairs = zip(widths[::-1], wanted_widths[::-1], strict=False)
        self.guessers = nn.ModuleList(nn.Conv2d(own, wanted, 1) for own, wanted in pairs)

    def forward(self, pixels: Tensor) -> tuple[dict[str, Tensor], list[Tensor]]:
        if not self.guessers:
            return self.model(pixels), []
        maps = self.model.maps(pixels)
        guesses = [guess(found) for guess, found in zip(self.guessers, maps[::-1], strict=False)]
        return self.model.outputs(pixels, maps), guesses


def hint_loss(guesses: Sequence[Tensor], maps: Sequence[Tensor]) -> Tensor:
    """The share of the maps' variance that the guesses miss, with every channel counting alike."""
    gaps = []
    for guess, found in zip(guesses, maps[::-1], strict=False):
        wanted = F.batch_norm(found, None, None, training=True, eps=1e-3).float()
        if wanted.shape != guess.shape:
            wanted = resized(wanted, (guess.shape[2], guess.shape[3]))
        gaps.append(F.mse_loss(guess.float(), wanted))
    return torch.stack(gaps).mean()


class Teacher:
    def __init__(self, weights: Path, labels: Labels, photos: Sequence[PlacedPhoto]) -> None:
        self.model, self.card = load_weights(weights)
        taught = self.card.labels
        if taught.classes != labels.classes or taught.severity != labels.severity:
            raise LeaflabError(
                "train.teacher has other classes or grades than this data; "
                f"its classes are: {', '.join(taught.classes)}"
            )
        refuse_leaks("train.teacher", self.card, photos)

    def loss(self, pixels: Tensor, logits: Mapping[str, Tensor], guesses: list[Tensor]) -> Tensor:
        """`pixels` may be the first photos of the batch alone."""
        count, guesses = len(pixels), [guess[: len(pixels)] for guess in guesses]
        multiple = self.model.backbone.size_multiple
        height, width = (multiple * max(1, round(side / multiple)) for side in pixels.shape[1:3])
        with torch.no_grad():
            if pixels.shape[1:3] != (height, width):
                planes = resized(pixels.permute(0, 3, 1, 2).float(), (height, width))
                pixels = planes.permute(0, 2, 3, 1)
            maps = self.model.maps(pixels)
            answers = self.model.classify(self.model.backbone.embed(maps[-1]))
        gaps = [
            F.kl_div(
                F.log_softmax(logits[task][:count].float() / _TEMPERATURE, 1),
                F.softmax(answer.float() / _TEMPERATURE, 1),
                reduction="batchmean",
            )
            for task, answer in answers.items()
        ]
        loss = _TEMPERATURE**2 * torch.stack(gaps).mean()
        return loss + _HINT_WEIGHT * hint_loss(guesses, maps) if guesses else loss
