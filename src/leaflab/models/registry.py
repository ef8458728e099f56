"""Models by name, and results/weights.safetensors, which holds all that rebuilds a trained one."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from safetensors import SafetensorError

from leaflab.core.errors import LeaflabError
from leaflab.core.files import write_bytes
from leaflab.core.records import Labels, Record
from leaflab.models.leafnet import LeafNet
from leaflab.models.names import open_network
from leaflab.models.pretrained import find_weights
from leaflab.tasks.task import tasks_of

FORMAT_VERSION = 1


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


class ModelCard(Record):
    format_version: int = FORMAT_VERSION
    model: str
    network: str
    options: dict[str, Any]
    labels: Labels
    photo_size: int  # the argument of load_photo
    height: int  # the arguments of to_network_input
    width: int
    learned_from: tuple[str, ...] = ()  # digests of the training photos, and of the teacher's

    @property
    def tasks(self) -> dict[str, int]:
        return head_sizes(self.labels)


def head_sizes(labels: Labels) -> dict[str, int]:
    return {task.name: len(task.names(labels)) for task in tasks_of(labels)}


def save_weights(target: Path, model: LeafNet, card: ModelCard) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    write_bytes(target, safetensors.torch.save(tensors, {"leaflab": card.model_dump_json()}))


def load_weights(source: Path) -> tuple[LeafNet, ModelCard]:
    """The network on the CPU, in evaluation mode."""
    try:
        with safetensors.safe_open(source, "pt") as file:
            card = ModelCard.model_validate_json((file.metadata() or {})["leaflab"])
    except safetensors.SafetensorError, KeyError:
        raise LeaflabError(f"{source} is not a weights file that leaflab trained") from None
    if card.format_version > FORMAT_VERSION:
        raise LeaflabError(f"{source} comes from a newer leaflab; upgrade to open it")
    model = build_model(card.network, card.options, card.tasks)
    model.load_state_dict(safetensors.torch.load_file(source))
    return model.eval(), card
