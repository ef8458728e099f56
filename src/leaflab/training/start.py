"""The weights that a training starts from: published ones, or those of `train.start`."""

from collections.abc import Sequence
from pathlib import Path

import torch

from leaflab.core.errors import LeaflabError
from leaflab.core.likeness import seen_before
from leaflab.core.records import Labels, PlacedPhoto
from leaflab.models.leafnet import LeafNet
from leaflab.models.registry import ModelCard, build_model, head_sizes, load_weights
from leaflab.training.stage import TrainSettings


def fresh_model(settings: TrainSettings, labels: Labels, mirror: Path | None) -> LeafNet:
    pretrained = settings.recipe.pretrained
    model = build_model(settings.network, settings.options, head_sizes(labels), pretrained, mirror)
    if model.backbone.pretrained:
        _zero_heads(model)
    return model


def _zero_heads(model: LeafNet) -> None:
    """A random head's first gradients would scramble the features that were loaded."""
    for head in (model.heads[task.name] for task in model.tasks if not task.per_pixel):
        for weight in head.parameters():
            torch.nn.init.zeros_(weight)


def refuse_leaks(setting: str, card: ModelCard, photos: Sequence[PlacedPhoto]) -> None:
    held_out = [photo for photo in photos if photo.split != "train"]
    if leaked := sum(seen_before(held_out, card.learned_from)):
        raise LeaflabError(
            f"{setting} learnt from {leaked} photos that this split holds out, which would "
            "flatter the figures; use the split settings that it was trained with"
        )


class Start:
    """A trained model to go on from, perhaps with other classes."""

    def __init__(self, weights: Path, photos: Sequence[PlacedPhoto]) -> None:
        self.model, self.card = load_weights(weights)
        refuse_leaks("train.start", self.card, photos)

    def new_among(self, photos: Sequence[PlacedPhoto]) -> frozenset[str]:
        seen = seen_before(photos, self.card.learned_from)
        return frozenset(photo.digest for photo, old in zip(photos, seen, strict=True) if not old)

    @torch.no_grad()
    def model_for(self, settings: TrainSettings, labels: Labels) -> LeafNet:
        """Each class and grade keeps its weights by name; a new one starts from nothing."""
        card = self.card
        if (card.network, card.options) != (settings.network, settings.options):
            raise LeaflabError(
                f"train.start is a {card.network} network with the options {card.options}, unlike "
                f"the model {settings.model}; add -S model={card.model}, with those options"
            )
        model = build_model(card.network, card.options, head_sizes(labels))
        model.backbone.load_state_dict(self.model.backbone.state_dict())
        model.backbone.pretrained = True
        _zero_heads(model)
        for task in (task for task in model.tasks if task.name in self.model.heads):
            head, old = model.heads[task.name], self.model.heads[task.name]
            if task.per_pixel:
                head.load_state_dict(old.state_dict())
                continue
            rows = {name: row for row, name in enumerate(task.names(card.labels))}
            for new_weight, old_weight in zip(head.parameters(), old.parameters(), strict=True):
                for row, name in enumerate(task.names(labels)):
                    if name in rows:
                        new_weight[row] = old_weight[rows[name]]
        return model
