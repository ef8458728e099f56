"""Networks by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leaflab.models.leafnet import LeafNet
from leaflab.models.timm_backbone import TimmBackbone


def build_model(
    network: str,
    options: Mapping[str, Any],
    tasks: Mapping[str, int],
    pretrained: bool = False,
    mirror: Path | None = None,
) -> LeafNet:
    return LeafNet(TimmBackbone(options["name"], pretrained), tasks)
