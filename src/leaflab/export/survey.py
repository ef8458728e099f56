"""One pass of the trained network over labelled photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leaflab.data.records import PlacedPhoto
from leaflab.export.strangeness import describe
from leaflab.imaging.decode import Pixels
from leaflab.inference.threads import map_in_order
from leaflab.models.leafnet import LeafNet

BATCH_SIZE = 16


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
            feature_map, views = describe(model, pixels)
        batches.append([view.cpu() for view in views])
        feature_map = feature_map * torch.rand(len(batch), 1, 1, 1, generator=random).to(device)
        logits = model.classify(model.backbone.embed(feature_map.requires_grad_()))["disease"]
        own_class = torch.eye(len(classes))[labels[start : start + BATCH_SIZE]].to(device)
        (gradient,) = torch.autograd.grad(logits, feature_map, own_class)
        heat_weights = heat_weights + (own_class.T @ gradient.mean((2, 3))).cpu()
    views = [torch.cat(parts) for parts in zip(*batches, strict=True)]
    return Survey(views, labels, torch.nn.functional.normalize(heat_weights))
