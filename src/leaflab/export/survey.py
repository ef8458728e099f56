"""One pass of the trained network over training photos."""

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
    descriptions: Tensor  # (photos, features)
    heat_weights: Tensor  # (classes, channels of the feature map)


def survey(
    model: LeafNet,
    photos: Sequence[PlacedPhoto],
    classes: Sequence[str],
    network_input: Callable[[PlacedPhoto], Pixels],
) -> Survey:
    """A class's heat weights are Grad-CAM's, summed over that class's photos.

    So the exported graph needs no backward pass. For a linear head they are exactly CAM's.
    """
    device = model.mean.device
    descriptions, heat_weights = [], torch.zeros(())
    for start in range(0, len(photos), BATCH_SIZE):
        batch = photos[start : start + BATCH_SIZE]
        pixels = torch.from_numpy(np.stack(list(map_in_order(network_input, batch)))).to(device)
        labels = torch.tensor([classes.index(photo.disease) for photo in batch], device=device)
        with torch.no_grad():
            feature_map, description = describe(model, pixels)
        descriptions.append(description.cpu())
        logits = model.classify(model.backbone.embed(feature_map.requires_grad_()))["disease"]
        own_class = torch.nn.functional.one_hot(labels, len(classes)).float()
        (gradient,) = torch.autograd.grad(logits, feature_map, own_class)
        heat_weights = heat_weights + (own_class.T @ gradient.mean((2, 3))).cpu()
    return Survey(torch.cat(descriptions), torch.nn.functional.normalize(heat_weights))
