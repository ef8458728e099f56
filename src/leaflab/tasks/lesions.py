"""Which pixels are ground, leaf and lesion, and from that, how much of the leaf is diseased."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from leaflab.core import lesions
from leaflab.tasks.task import Lesson, Task

if TYPE_CHECKING:
    from torch import Tensor, nn

    from leaflab.core.records import PlacedPhoto

MOST_REPEATS = 12  # of each mask, so that they fill up to half of an epoch


class Lesions(Task):
    name, rank, per_pixel = "lesions", 2, True

    def names(self, labels: Any) -> Sequence[str]:
        return ("ground", "leaf", "lesion") if labels.lesions else ()

    def training_target(self, photo: PlacedPhoto, pixels: Any, examples: Any) -> Any:
        import numpy as np

        from leaflab.core.lesion_store import LesionStore

        drawn = LesionStore.open(examples.workspace).map(photo, pixels.shape)
        if drawn is not None:
            return drawn
        healthy = photo.disease in examples.labels.healthy
        return np.uint8(lesions.CLEAR if healthy else lesions.UNLABELLED)

    def repeated(self, photos: Sequence[PlacedPhoto]) -> Sequence[PlacedPhoto]:
        masked = [photo for photo in photos if photo.lesions]
        repeats = min(MOST_REPEATS, round(len(photos) / max(1, len(masked))) - 1)
        return [*photos, *masked * (repeats - 1)]

    def needs_whole_leaf(self, photo: PlacedPhoto) -> bool:
        return photo.lesions is not None

    def head(self, model: Any, size: int) -> nn.Module:
        from leaflab.models.lesion_head import Decoder

        return Decoder(model.map_widths(), size)

    def loss(self, logits: Tensor, targets: Mapping[str, Tensor], lesson: Lesson) -> Tensor:
        from leaflab.models.lesion_head import grade_loss, mask_loss

        loss = mask_loss(logits, targets[self.name])
        if (scale := lesson.labels.severity) and scale.limits:
            loss = loss + grade_loss(logits, targets["severity"], scale.limits)
        return loss

    def tally(self, logits: Tensor, targets: Tensor) -> list[Tensor]:
        from leaflab.models.lesion_head import lesion_tally

        return lesion_tally(logits, targets)


TASK = Lesions()
