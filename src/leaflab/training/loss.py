"""The loss: the mean over tasks of a smoothed, class-balanced cross-entropy."""

from collections import Counter
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from leaflab.training.batches import NO_GRADE
from leaflab.training.draws import Examples


def smoothed_cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """For each photo. The true class gets 1 − ε and each other ε / (n − 1); no grade costs 0."""
    classes = logits.shape[1]
    return F.cross_entropy(
        logits.float(),
        targets,
        ignore_index=NO_GRADE,
        reduction="none",
        # PyTorch spreads its share over all n classes, the true one included.
        label_smoothing=min(1, smoothing * classes / max(1, classes - 1)),
    )


def class_weights(examples: Examples, balance: float) -> Tensor:
    """Proportional to count ** -balance, and 1 on average over the training photos."""
    found = Counter(photo.disease for photo in examples.train)
    counts = torch.tensor([max(1, found[name]) for name in examples.labels.classes]).float()
    weights = counts**-balance
    return weights * counts.sum() / (weights * counts).sum()


def label_loss(
    logits: Mapping[str, Tensor], targets: Mapping[str, Tensor], weights: Tensor, smoothing: float
) -> Tensor:
    losses = []
    for task, target in targets.items():
        each = smoothed_cross_entropy(logits[task], target, smoothing)
        if task == "disease":
            each = each * weights[target]
        losses.append(each.sum() / (target != NO_GRADE).sum().clamp(min=1))
    return torch.stack(losses).mean()
