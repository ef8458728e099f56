"""Distillation: learning from a trained model's answers to the very same augmented photos."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.records import Labels, PlacedPhoto
from leaflab.models.leafnet import resized
from leaflab.models.registry import load_weights
from leaflab.training.hints import Maps, Tapped, hint_loss

_TEMPERATURE = 2.0
TEACHER_SHARE = 0.8  # of the loss; the labels get the rest
_HINT_WEIGHT = 32.0  # beside the answers' 1


class Teacher:
    def __init__(self, weights: Path, labels: Labels, photos: Sequence[PlacedPhoto]) -> None:
        self.model, self.card = load_weights(weights)
        self.digest = digest_of(weights.read_bytes())
        taught = self.card.labels
        if taught.classes != labels.classes or taught.severity != labels.severity:
            raise LeaflabError(
                "train.teacher has other classes or grades than this data; "
                f"its classes are: {', '.join(taught.classes)}"
            )
        known = set(self.card.learned_from)
        if leaked := sum(photo.digest in known for photo in photos if photo.split != "train"):
            raise LeaflabError(
                f"train.teacher learnt from {leaked} photos that this split holds out, which would "
                "flatter the figures; use the teacher's split settings"
            )
        self.tapped = Tapped(self.model)

    def loss(self, pixels: Tensor, logits: Mapping[str, Tensor], guesses: Maps) -> Tensor:
        multiple = self.model.backbone.size_multiple
        height, width = (multiple * max(1, round(side / multiple)) for side in pixels.shape[1:3])
        with torch.no_grad():
            if pixels.shape[1:3] != (height, width):
                planes = resized(pixels.permute(0, 3, 1, 2).float(), (height, width))
                pixels = planes.permute(0, 2, 3, 1)
            answers, maps = self.tapped(pixels)
        gaps = [
            F.kl_div(
                F.log_softmax(logits[task].float() / _TEMPERATURE, 1),
                F.softmax(answer.float() / _TEMPERATURE, 1),
                reduction="batchmean",
            )
            for task, answer in answers.items()
        ]
        loss = _TEMPERATURE**2 * torch.stack(gaps).mean()
        return loss + _HINT_WEIGHT * hint_loss(guesses, maps) if guesses else loss
