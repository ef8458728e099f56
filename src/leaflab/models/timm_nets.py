"""timm's networks and weights by name, for the families that are built on them."""

import difflib
from pathlib import Path
from typing import Any

import timm

from leaflab.errors import unknown_name
from leaflab.models.pretrained import HubWeights, UrlWeights, Weights


def timm_config(name: str) -> Any:
    """`name` is an architecture, with or without the tag of its weights."""
    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        alike = difflib.get_close_matches(architecture, timm.list_models(), n=8, cutoff=0)
        raise unknown_name("timm network", name, [*alike, "any other in timm.list_models()"])
    tagged = timm.list_pretrained(f"{architecture}.*")
    if name not in (architecture, *tagged):
        raise unknown_name("timm weights", name, tagged or [architecture])
    return timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()


def timm_weights(name: str) -> Weights | None:
    config = timm_config(name)
    if config.hf_hub_id:
        return HubWeights(config.hf_hub_id, config.hf_hub_filename or "model.safetensors")
    return UrlWeights(config.url) if config.url else None


def timm_net(name: str, weights_file: Path | None) -> Any:
    """The network without its classifier."""
    source = {"file": str(weights_file), "custom_load": False} if weights_file else None
    # Asked for no classifier, timm would pass over missing weights, so it goes afterwards.
    net: Any = timm.create_model(name, pretrained=bool(source), pretrained_cfg_overlay=source)
    net.reset_classifier(0)
    return net
