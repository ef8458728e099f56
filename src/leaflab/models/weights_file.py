"""results/weights.safetensors: trained weights with all that is needed to rebuild their network."""

from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from leaflab.data.records import Labels, Record
from leaflab.errors import LeaflabError
from leaflab.files import write_bytes
from leaflab.models.leafnet import LeafNet
from leaflab.models.registry import build_model

FORMAT_VERSION = 1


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
        return tasks_of(self.labels)


def tasks_of(labels: Labels) -> dict[str, int]:
    graded = {"severity": len(labels.severity.grades)} if labels.severity else {}
    return {"disease": len(labels.classes), **graded}


def save_weights(target: Path, model: LeafNet, card: ModelCard) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    write_bytes(target, safetensors.torch.save(tensors, {"leaflab": card.model_dump_json()}))


def load_weights(source: Path) -> tuple[LeafNet, ModelCard]:
    """The network on the CPU, in evaluation mode."""
    try:
        with safetensors.safe_open(source, "pt") as file:
            card = ModelCard.model_validate_json((file.metadata() or {})["leaflab"])
    except (safetensors.SafetensorError, KeyError):
        raise LeaflabError(f"{source} is not a weights file that leaflab trained") from None
    if card.format_version > FORMAT_VERSION:
        raise LeaflabError(f"{source} comes from a newer leaflab; upgrade to open it")
    model = build_model(card.network, card.options, card.tasks)
    model.load_state_dict(safetensors.torch.load_file(source))
    return model.eval(), card
