"""Which weights learn, and by which rule."""

from collections.abc import Callable
from functools import partial

from torch import nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from leaflab.models.leafnet import LeafNet
from leaflab.training.stage import Recipe

_RULES: dict[str, Callable[..., Optimizer]] = {
    "sgd": partial(SGD, momentum=0.9),
    "adam": Adam,
    "adamw": AdamW,
    "muon": AdamW,
}
_MUON_SIDES = (8, 512)


def freeze_first_layers(model: LeafNet, share: float) -> list[nn.Module]:
    """The first layers see the largest maps, so their gradients cost most and teach least."""
    layers = [layer for layer in model.backbone.modules() if list(layer.parameters(recurse=False))]
    frozen = layers[: round(share * len(layers))] if model.backbone.pretrained else []
    for layer in frozen:
        for weight in layer.parameters(recurse=False):
            weight.requires_grad_(False)
    return frozen


def pretrained_norms(model: LeafNet) -> list[nn.Module]:
    """Their statistics come from everyday photos, which are nearer the field than a lab's are."""
    layers = model.backbone.modules() if model.backbone.pretrained else ()
    return [layer for layer in layers if isinstance(layer, nn.BatchNorm2d)]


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


def build_optimizers(model: LeafNet, more_heads: nn.Module, recipe: Recipe) -> list[Optimizer]:
    suited = filter(_suits_muon, model.backbone.modules()) if recipe.optimizer == "muon" else ()
    matrices = {layer.weight for layer in suited}
    learning = [weight for weight in model.backbone.parameters() if weight.requires_grad]
    rest = [weight for weight in learning if weight not in matrices]
    heads = [*model.heads.parameters(), *more_heads.parameters()]
    head_rate = recipe.head_learning_rate or recipe.learning_rate
    groups = [
        {
            "params": [weight for weight in weights if (weight.ndim > 1) == decays],
            "lr": rate,
            "weight_decay": recipe.weight_decay if decays else 0.0,
            "capturable": heads[0].is_cuda,  # may be recorded in a CUDA graph
        }
        for weights, rate in ((rest, recipe.learning_rate), (heads, head_rate))
        for decays in (True, False)
    ]
    optimizers = [_RULES[recipe.optimizer](groups, fused=True)]
    if weights := [weight for weight in learning if weight in matrices]:
        from timm.optim import Muon

        settings = {"momentum": 0.9, "nesterov": True, "capturable": heads[0].is_cuda}
        group = {"params": weights, "use_muon": True}
        optimizers.append(Muon([group], recipe.learning_rate, recipe.weight_decay, **settings))
    return optimizers
