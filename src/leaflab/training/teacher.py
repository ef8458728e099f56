"""Distillation: learning from a trained model's answers to the very same augmented photos."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from leaflab.data.digests import digest_of
from leaflab.data.records import Labels, PlacedPhoto
from leaflab.errors import LeaflabError
from leaflab.models.weights_file import load_weights

_TEMPERATURE = 2.0
TEACHER_SHARE = 0.8  # of the loss; the labels get the rest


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

    def loss(self, pixels: Tensor, logits: Mapping[str, Tensor]) -> Tensor:
        size = (self.card.height, self.card.width)
        with torch.no_grad():
            if pixels.shape[1:3] != size:
                planes = F.interpolate(pixels.permute(0, 3, 1, 2).float(), size, mode="bilinear")
                pixels = planes.permute(0, 2, 3, 1)
            answers = self.model(pixels)
        gaps = [
            F.kl_div(
                F.log_softmax(logits[task].float() / _TEMPERATURE, 1),
                F.softmax(answer.float() / _TEMPERATURE, 1),
                reduction="batchmean",
            )
            for task, answer in answers.items()
        ]
        return _TEMPERATURE**2 * torch.stack(gaps).mean()
