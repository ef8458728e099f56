"""Which weights learn, and by which rule."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from leaflab.models.blocks.basic import is_added
from leaflab.models.leafnet import LeafNet
from leaflab.training.stage import Recipe

_RULES: dict[str, Callable[..., Optimizer]] = {
    "sgd": partial(SGD, momentum=0.9),
    "adam": Adam,
    "adamw": AdamW,
    "muon": AdamW,
}
_MUON_SIDES = (8, 512)
_RATE_STEPS = 6  # few, since each group costs the optimiser a call


def _layers(model: LeafNet) -> list[nn.Module]:
    return [layer for layer in model.backbone.modules() if list(layer.parameters(recurse=False))]


def freeze_first_layers(model: LeafNet, share: float) -> list[nn.Module]:
    """The first layers see the largest maps, so their gradients cost most and teach least."""
    layers = [layer for layer in _layers(model) if not is_added(layer)]
    frozen = layers[: round(share * len(layers))] if model.backbone.pretrained else []
    for layer in frozen:
        for weight in layer.parameters(recurse=False):
            weight.requires_grad_(False)
    return frozen


def pretrained_norms(model: LeafNet) -> list[nn.Module]:
    """Their statistics come from everyday photos, which are nearer the field than a lab's are."""
    layers = model.backbone.modules() if model.backbone.pretrained else ()
    return [layer for layer in layers if isinstance(layer, nn.BatchNorm2d) and not is_added(layer)]


def drop_paths(model: LeafNet, chance: float) -> None:
    """Stochastic depth, in those of timm's residual blocks that learn."""
    for block in list(model.modules()) if chance else ():
        for slot in ("drop_path", "drop_path1", "drop_path2"):
            if hasattr(block, slot) and all(w.requires_grad for w in block.parameters()):
                from timm.layers import DropPath  # timm takes seconds, and some networks lack it

                setattr(block, slot, DropPath(chance).train(block.training))


def _suits_muon(layer: nn.Module) -> bool:
    if not isinstance(layer, nn.Conv2d | nn.Linear) or getattr(layer, "groups", 1) > 1:
        return False
    # Orthogonalising costs the short side squared, which the widest layers would not repay.
    return _MUON_SIDES[0] <= min(len(layer.weight), layer.weight[0].numel()) <= _MUON_SIDES[1]


def _rates(model: LeafNet, recipe: Recipe) -> dict[nn.Parameter, float]:
    """They rise from the first layer that learns to the last: early features are more general."""
    own = (list(layer.parameters(recurse=False)) for layer in _layers(model))
    learning = [weights for weights in own if weights[0].requires_grad]
    first = recipe.first_rate if model.backbone.pretrained else 1
    return {
        weight: recipe.learning_rate
        * first ** (_RATE_STEPS * depth // len(learning) / (_RATE_STEPS - 1))
        for depth, weights in enumerate(reversed(learning))
        for weight in weights
    }


def build_optimizers(model: LeafNet, more_heads: nn.Module, recipe: Recipe) -> list[Optimizer]:
    suited = filter(_suits_muon, model.backbone.modules()) if recipe.optimizer == "muon" else ()
    matrices = {layer.weight for layer in suited}
    heads = [*model.heads.parameters(), *more_heads.parameters()]
    head_rate = recipe.head_learning_rate or recipe.learning_rate
    rates = _rates(model, recipe) | dict.fromkeys(heads, head_rate)
    on_gpu = heads[0].is_cuda  # where a step may be recorded in a graph

    def groups(by_muon: bool) -> list[dict[str, Any]]:
        alike = defaultdict(list)
        for weight, rate in rates.items():
            if (weight in matrices) == by_muon:
                alike[rate, recipe.weight_decay * (weight.ndim > 1)].append(weight)
        common = {"capturable": on_gpu, "use_muon": by_muon}
        return [
            {"params": weights, "lr": rate, "weight_decay": decay, **common}
            for (rate, decay), weights in alike.items()
        ]

    optimizers = [_RULES[recipe.optimizer](groups(by_muon=False), fused=True)]
    if muon_groups := groups(by_muon=True):
        from timm.optim import Muon

        optimizers.append(Muon(muon_groups, momentum=0.9, nesterov=True, capturable=on_gpu))
    return optimizers
