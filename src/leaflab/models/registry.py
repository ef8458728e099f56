"""Networks by name."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from leaflab.errors import LeaflabError
from leaflab.models.leafnet import LeafNet
from leaflab.models.names import open_network
from leaflab.models.pretrained import find_weights


def build_model(
    network: str,
    options: Mapping[str, Any],
    tasks: Mapping[str, int],
    pretrained: bool = False,
    mirror: Path | None = None,
) -> LeafNet:
    """`model.backbone.pretrained` says whether the network had weights to start from."""
    family = open_network(network)
    chosen = family.Options.parse(options, f"options of {network}")
    weights = family.weights(chosen) if pretrained else None
    if weights is None:
        return LeafNet(family.build(chosen, None), tasks)
    file = find_weights(weights, mirror)
    try:
        backbone = family.build(chosen, file)
    except (SafetensorError, pickle.UnpicklingError, EOFError, KeyError, RuntimeError) as error:
        raise LeaflabError(
            f"{file} is damaged or holds another network's weights; replace it with {weights.url}"
        ) from error
    backbone.pretrained = True
    return LeafNet(backbone, tasks)
