"""How far a photo's features lie from those of the training photos."""

import torch
from torch import Tensor, nn

from leaflab.models.leafnet import LeafNet

RANK = 32


def describe(model: LeafNet, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The feature map, and the features by which photos are compared."""
    feature_map = model.feature_map(pixels)
    return feature_map, feature_map.mean((2, 3))


class Strangeness(nn.Module):
    """What the training photos' main directions of change leave unexplained."""

    def __init__(self, descriptions: Tensor) -> None:
        super().__init__()
        self.centre = descriptions.mean(0)
        self.axes = torch.linalg.svd(descriptions - self.centre, full_matrices=False)[2][:RANK].T

    def forward(self, descriptions: Tensor) -> Tensor:
        centred = descriptions - self.centre
        return (centred - centred @ self.axes @ self.axes.T).square().mean(1)
