"""How much a photo is like the leaves of other crops, by a ridge regression on its features.

A distance from the training photos counts every direction alike, and in the field most directions
are only another ground or light. Leaves of some other crops show which directions tell a crop, and
those also hold for crops that were not among them.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

FOLDS = 3
RIDGE = 2.0  # for each feature, whose variance is about 1
MIN_SPREAD = 0.04  # of the score, which is 0 for the crop and 1 for others


def _joined(views: Sequence[Tensor]) -> Tensor:
    return torch.cat([nn.functional.normalize(view) for view in views], 1)


def _fit(own: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and offset. There are fewer photos than features, so it solves for the photos."""
    features = torch.cat([own, others])
    wanted = (torch.arange(len(features)) >= len(own)).float()
    centre, spread = features.mean(0), features.std(0)
    scale = 1 / (spread + 0.05 * spread.mean() + 1e-6)
    points = (features - centre) * scale
    kernel = points @ points.T + RIDGE * points.shape[1] * torch.eye(len(points))
    weights = points.T @ torch.linalg.solve(kernel, wanted - wanted.mean()) * scale
    return weights, wanted.mean() - centre @ weights


class Otherness(nn.Module):
    """In standard deviations above the usual training photo of the same kind."""

    def __init__(
        self, own: Sequence[Tensor], others: Sequence[Tensor], kinds: Tensor, leaves: Tensor
    ) -> None:
        super().__init__()
        features, strangers = _joined(own), _joined(others)
        self.weights, self.offset = _fit(features, strangers)
        scores = torch.zeros(len(features))
        for fold in range(FOLDS):
            left_out = leaves % FOLDS == fold
            weights, offset = _fit(features[~left_out], strangers)
            scores[left_out] = features[left_out] @ weights + offset
        by_kind = [scores[kinds == kind] for kind in range(int(kinds.max()) + 1)]
        self.usual = torch.stack([found.median() for found in by_kind])
        self.spread = torch.stack([f.std(correction=0) for f in by_kind]).clamp(min=MIN_SPREAD)
        self.held_out = (scores - self.usual[kinds]) / self.spread[kinds]

    def forward(self, views: Sequence[Tensor], kind: Tensor) -> Tensor:
        return (_joined(views) @ self.weights + self.offset - self.usual[kind]) / self.spread[kind]
