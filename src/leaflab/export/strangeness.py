"""How far a photo's features lie from those of the training photos.

The distance is Mahalanobis's, to the nearest class (Lee et al. 2018), in two views. The last
features notice some other crops; the middle ones notice other scenes, to which training has made
the last ones blind.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from leaflab.core.pixels import Pixels
from leaflab.core.records import PlacedPhoto
from leaflab.core.threads import map_in_order
from leaflab.models.leafnet import LeafNet

BATCH_SIZE = 16
MAX_RANK = 128
MIN_SPREAD = 0.1  # of the log distance, which a handful of photos would understate
SIZE_SHARE = 1 / 16  # numbers stored for each of the network's parameters


def views_of(maps: Sequence[Tensor]) -> list[Tensor]:
    return [found.mean((2, 3)) for found in maps[-2:]]


class ClassDistance(nn.Module):
    """The log distance in one view, in standard deviations above a usual photo's."""

    means: Tensor
    axes: Tensor

    def __init__(self, features: Tensor, labels: Tensor, rank: int) -> None:
        super().__init__()
        order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
        # Photos that shaped the fit lie too close to it, so others set its scale.
        spare, fitted = order.tensor_split([max(1, len(order) // 5)])
        spread = features.std(0)
        self.weights = 1 / (spread + 0.05 * spread.mean() + 1e-6)
        self.centre = features.mean(0)
        points = (features[fitted] - self.centre) * self.weights
        classes, own = labels[fitted].unique(return_inverse=True)
        means = torch.stack([points[own == index].mean(0) for index in range(len(classes))])

        # Only the covariance's main axes are kept; all other directions share one variance.
        _, strengths, axes = torch.linalg.svd(points - means[own], full_matrices=False)
        variances = strengths.square() + 1e-6
        rank = max(1, min(rank, len(variances) // 4))
        others = variances[rank:].sum() / (points.shape[1] - rank)
        discounts = (1 - others / variances[:rank]).clamp(0, 0.995).sqrt()
        self.register_buffer("means", means)
        self.register_buffer("axes", (axes[:rank].T * discounts).contiguous())

        usual = self._log_distance(features[spare])
        self.usual = usual.median()
        self.spread = usual.std(correction=0).clamp(min=MIN_SPREAD)

    def _log_distance(self, features: Tensor) -> Tensor:
        gaps = ((features - self.centre) * self.weights)[:, None] - self.means
        distances = gaps.square().sum(2) - (gaps @ self.axes).square().sum(2)
        return distances.amin(1).clamp(min=1e-6).log()

    def forward(self, features: Tensor) -> Tensor:
        return (self._log_distance(features) - self.usual) / self.spread


class Strangeness(nn.Module):
    """The views' mean, which tells other crops apart better than their larger one does."""

    def __init__(self, views: Sequence[Tensor], labels: Tensor, parameters: int) -> None:
        super().__init__()
        affordable = int(SIZE_SHARE * parameters / sum(view.shape[1] for view in views))
        rank = min(affordable, MAX_RANK)
        self.distances = nn.ModuleList(ClassDistance(view, labels, rank) for view in views)

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        scores = [distance(view) for distance, view in zip(self.distances, views, strict=True)]
        return torch.stack(scores).mean(0)


@dataclass(frozen=True)
class Survey:
    views: list[Tensor]  # each (photos, features)
    labels: Tensor
    heat_weights: Tensor  # (classes, channels of the feature map)


def survey(
    model: LeafNet,
    photos: Sequence[PlacedPhoto],
    classes: Sequence[str],
    network_input: Callable[[PlacedPhoto], Pixels],
) -> Survey:
    """A class's heat weights are its score's gradient, summed over that class's photos.

    So the exported graph needs no backward pass. For a linear head they are exactly CAM's. Other
    heads level off at a sure answer, where the gradient says nothing, or even the opposite; so it
    is taken on the way from no features to the photo's, as in integrated gradients.
    """
    device = model.mean.device
    labels = torch.tensor([classes.index(photo.disease) for photo in photos])
    random = torch.Generator().manual_seed(0)
    batches, heat_weights = [], torch.zeros(())
    for start in range(0, len(photos), BATCH_SIZE):
        batch = photos[start : start + BATCH_SIZE]
        pixels = torch.from_numpy(np.stack(list(map_in_order(network_input, batch)))).to(device)
        with torch.no_grad():
            maps = model.maps(pixels)
        batches.append([view.cpu() for view in views_of(maps)])
        feature_map = maps[-1] * torch.rand(len(batch), 1, 1, 1, generator=random).to(device)
        logits = model.classify(model.backbone.embed(feature_map.requires_grad_()))["disease"]
        own_class = torch.eye(len(classes))[labels[start : start + BATCH_SIZE]].to(device)
        (gradient,) = torch.autograd.grad(logits, feature_map, own_class)
        heat_weights = heat_weights + (own_class.T @ gradient.mean((2, 3))).cpu()
    views = [torch.cat(parts) for parts in zip(*batches, strict=True)]
    return Survey(views, labels, torch.nn.functional.normalize(heat_weights))
