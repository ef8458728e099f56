"""Which disease a leaf has. Every model has this task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leaflab.tasks.task import Floats, Task


class Disease(Task):
    name, rank = "disease", 0

    def names(self, labels: Any) -> Sequence[str]:
        return labels.classes

    def target(self, photo: Any, labels: Any, store: Any = None) -> int:
        return labels.classes.index(photo.disease)

    def weights(self, targets: Sequence[int], size: int, balance: float) -> Floats:
        """Proportional to count ** -balance, and 1 on average over the training photos."""
        counts = np.bincount(targets, minlength=size).clip(1).astype(float)
        return counts**-balance * counts.sum() / (counts ** (1 - balance)).sum()

    def fields(self, probabilities: Floats, info: Any) -> dict[str, Any]:
        return {**super().fields(probabilities, info), "confidence": float(probabilities.max())}


TASK = Disease()
