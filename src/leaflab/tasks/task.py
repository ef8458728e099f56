"""What every task owns: its head, targets, loss, decoding and metrics."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaflab import tasks

if TYPE_CHECKING:
    from torch import Tensor, nn

    from leaflab.core.records import Labels, PlacedPhoto
    from leaflab.core.store import PhotoStore

Floats = NDArray[np.floating[Any]]
UNLABELLED = -1
LEARNED_ABOVE = 0.8  # the label's probability; the usual smoothing holds it near 0.9
# Beside the tasks' own, a batch's targets say of each photo whether it is from the field, which
# photo of the batch is blended into it, and by how many percent.
OUTDOORS, PARTNER, BLEND = "outdoors", "partner", "blend"


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    probabilities: Floats = weights / weights.sum(-1, keepdims=True)
    return probabilities


class Lesson(NamedTuple):
    """What a loss may need beside the batch."""

    labels: Labels
    weights: Mapping[str, Tensor]  # each task's `weights`
    smoothing: float
    forgiveness: float = 0


class Task:
    """A choice among names for each photo. `labels` are the data's, or a model file's record."""

    name: str
    rank: int  # a task may read the answers of those with a lower one
    per_pixel = False  # its head takes the images and the feature maps, and its targets are maps
    kappa: str | None = None  # how Cohen's kappa weighs a mistake

    def names(self, labels: Any) -> Sequence[str]:
        """What it chooses among; empty where the data has no such labels."""
        raise NotImplementedError

    def target(self, photo: PlacedPhoto, labels: Labels, store: PhotoStore | None = None) -> Any:
        """An index into `names`, or UNLABELLED. A per-pixel task may give a map of the photo."""
        raise NotImplementedError

    def training_target(self, photo: PlacedPhoto, pixels: Any, examples: Any) -> Any:
        """`target`, for a task that needs more than the store to find it."""
        return self.target(photo, examples.labels, examples.store)

    def repeated(self, photos: Sequence[PlacedPhoto]) -> Sequence[PlacedPhoto]:
        """The training photos as an epoch shows them, for a task whose labels are scarce."""
        return photos

    def needs_whole_leaf(self, photo: PlacedPhoto) -> bool:
        """Whether a crop, or a second leaf, would make the photo's label wrong."""
        return False

    def head(self, model: Any, size: int) -> nn.Module:
        from torch import nn

        return nn.Linear(model.backbone.width, size)

    def weights(self, targets: Sequence[Any], size: int, balance: float) -> Floats:
        """How much each name counts in the loss, given the training photos' targets."""
        return np.ones(size)

    def loss(self, logits: Tensor, targets: Mapping[str, Tensor], lesson: Lesson) -> Tensor:
        def cost(labels: Tensor) -> Tensor:
            each = smoothed_cross_entropy(logits, labels, lesson.smoothing)
            if lesson.forgiveness:
                # Generalised cross-entropy (Zhang and Sabuncu 2018): an unlikely label counts less.
                surprise = smoothed_cross_entropy(logits.detach(), labels, 0)
                each = each * (-lesson.forgiveness * targets[OUTDOORS] * surprise).exp()
            return each * lesson.weights[self.name][labels]

        each = cost(own := targets[self.name])
        if PARTNER in targets:
            each = each.lerp(cost(own[targets[PARTNER]]), targets[BLEND] / 100)
        return each.sum() / (own != UNLABELLED).sum().clamp(min=1)

    def tally(self, logits: Tensor, targets: Tensor) -> list[Tensor]:
        """For the training curves: summed loss, right answers, and what both are divided by."""
        loss = smoothed_cross_entropy(logits, targets, 0).sum()
        return [loss, (logits.argmax(1) == targets).sum(), (targets != UNLABELLED).sum()]

    def learned(self, logits: Tensor, targets: Tensor) -> Tensor:
        """For each photo, whether training may skip it. A map always has more to teach."""
        if self.per_pixel:
            return targets.new_zeros(len(targets)).bool()
        return smoothed_cross_entropy(logits, targets, 0) < -np.log(LEARNED_ABOVE)

    def decode(self, logits: Floats, earlier: Mapping[str, Any], info: Any) -> Floats:
        """One photo's probabilities, from its calibrated logits and the answer's fields so far."""
        return softmax(logits)

    def fields(self, probabilities: Floats, info: Any) -> dict[str, Any]:
        """What it adds to an answer."""
        return {self.name: self.names(info)[int(probabilities.argmax())]}

    def figures(self, truth: Sequence[Any], probabilities: Sequence[Floats]) -> dict[str, float]:
        """Means are over the names that have photos: field photos often cover only some."""
        from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

        answers = np.argmax(probabilities, 1)
        precision, recall, f1, _ = precision_recall_fscore_support(
            truth, answers, labels=np.unique(truth), average="macro", zero_division=0
        )
        figures = {"accuracy": np.mean(answers == truth), "macro_f1": f1}
        figures |= {"macro_precision": precision, "macro_recall": recall}
        if len({*truth, *answers}) > 1:
            every = range(len(probabilities[0]))
            figures["kappa"] = cohen_kappa_score(truth, answers, labels=every, weights=self.kappa)
        return {name: float(value) for name, value in figures.items()}


def smoothed_cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """For each photo. The true class gets 1 − ε and each other ε / (n − 1); no label costs 0."""
    from torch.nn.functional import cross_entropy

    # PyTorch spreads its share over all n classes, the true one included.
    spread = min(1, smoothing * logits.shape[1] / max(1, logits.shape[1] - 1))
    return cross_entropy(
        logits.float(), targets, ignore_index=UNLABELLED, reduction="none", label_smoothing=spread
    )


@cache
def all_tasks() -> dict[str, Task]:
    """By name and in order: the `TASK` of each module in this package that has one."""
    names = (f"{tasks.__name__}.{module.name}" for module in pkgutil.iter_modules(tasks.__path__))
    found = filter(None, (getattr(importlib.import_module(name), "TASK", None) for name in names))
    return {task.name: task for task in sorted(found, key=lambda task: task.rank)}


def tasks_of(labels: Any) -> list[Task]:
    """The data decides which tasks there are."""
    return [task for task in all_tasks().values() if task.names(labels)]
