"""Copy the weights that `train.teacher` and `train.start` stand for. The fetch stage runs this.

Training reads the copies, so an address may name an alias that moves, or the weights in results/.
"""

import json
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, write_bytes, write_text
from leaflab.core.settings import Params
from leaflab.core.tables import remembered
from leaflab.core.workspace import Workspace
from leaflab.projects.safety import refuse_written_place

# DVC can't depend on a file that a setting may leave unset, and warns of an empty one.
UNSET = b"none"
LAST_WEIGHTS = "results/weights.safetensors"


def copy_earlier_models(params: Params, workspace: Workspace) -> None:
    note = workspace.data / "earlier-models.json"
    before = remembered(note)
    now = {"inputs": _training_inputs(params, workspace)}
    for role in ("teacher", "start"):
        address = now[role] = params["train"].get(role)
        copy = workspace.data / f"{role}.safetensors"
        if not address:
            write_bytes(copy, UNSET)
            continue
        file, last = (
            _find(f"train.{role}", address, workspace),
            workspace.results / "weights.safetensors",
        )
        copied = before.get(role) == address and copy.exists()
        if not file.is_file():
            # A training that was cut off has removed the last weights.
            if not (copied and file == workspace.resolve(LAST_WEIGHTS)):
                raise LeaflabError(f"train.{role}: there is no file {file}")
            continue
        # Once trained, the new model may be what the address names: that must rerun nothing.
        moves = address.startswith("models:/") or file == workspace.resolve(LAST_WEIGHTS)
        content = file.read_bytes()
        trained = moves and last.exists() and last.read_bytes() == content
        if not (copied and trained and before["inputs"] == now["inputs"]):
            write_bytes(copy, content)
    write_text(note, json.dumps(now))


def _find(setting: str, address: str, workspace: Workspace) -> Path:
    if address.startswith("models:/"):
        from leaflab.tracking.registry import weights_file  # slow: it imports MLflow

        return weights_file(address)
    file = workspace.resolve(address)
    if file != workspace.resolve(LAST_WEIGHTS):
        refuse_written_place(setting, file, workspace)
    return file


def _training_inputs(params: Params, workspace: Workspace) -> str:
    """The photos, their labels and the settings that a user changes to train anew."""
    settings = [params[name] for name in ("audit", "split", "field", "segment")]
    names = ("listing.jsonl", "model.json", "composite-settings.json")
    files = [digest_of((workspace.data / name).read_bytes()) for name in names]
    return digest_of(json.dumps([settings, files], sort_keys=True, default=str).encode())
