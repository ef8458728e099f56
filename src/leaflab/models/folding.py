"""Turning what only helps training into plain layers that give the same output."""

from typing import TypeVar

from torch import nn

from leaflab.models.blocks.do_conv import DOConv

Model = TypeVar("Model", bound=nn.Module)


def fold_do_convs(model: Model) -> Model:
    """Replace every DO-Conv by one ordinary convolution, in place."""
    for name, module in list(model.named_modules()):
        if isinstance(module, DOConv):
            model.set_submodule(name, module.folded())
    return model
