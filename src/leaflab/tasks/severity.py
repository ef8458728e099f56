"""How bad the disease is, as one of the data's grades."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leaflab.tasks.task import UNLABELLED, Floats, Task, softmax


class Severity(Task):
    name, rank, kappa = "severity", 1, "quadratic"

    def names(self, labels: Any) -> Sequence[str]:
        return labels.grades

    def target(self, photo: Any, labels: Any, store: Any = None) -> int:
        return UNLABELLED if photo.severity is None else photo.severity

    def needs_whole_leaf(self, photo: Any) -> bool:
        return photo.severity is not None

    def decode(self, logits: Floats, earlier: Mapping[str, Any], info: Any) -> Floats:
        """The disease decides: where healthy photos have no grade, this head never saw one."""
        grades, healthy = np.arange(len(logits)), earlier["disease"] in info.healthy
        possible = grades == 0 if healthy else grades >= info.lowest_diseased_grade
        return softmax(np.where(possible, logits, -np.inf))

    def fields(self, probabilities: Floats, info: Any) -> dict[str, Any]:
        confidence = float(probabilities.max())
        return {**super().fields(probabilities, info), "severity_confidence": confidence}

    def figures(self, truth: Sequence[int], probabilities: Sequence[Floats]) -> dict[str, float]:
        within_one = np.mean(abs(np.argmax(probabilities, 1) - truth) <= 1)
        return {**super().figures(truth, probabilities), "within_one": float(within_one)}


TASK = Severity()
