"""Progress kept after each epoch, under a name that only the same training can find."""

import io
import json
import pickle
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from leaflab.core.files import digest_of, write_bytes


@dataclass
class Progress:
    training_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    history: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0
    photos: int = 0
    learned: dict[str, bool] = field(default_factory=dict)  # by `Draw.key`, at its last showing
    finished: str | None = None
    learner: list[Any] | None = None
    kept_epoch: int = 0
    kept_weights: dict[str, Any] | None = None


class Checkpoint:
    def __init__(self, folder: Path, inputs: object) -> None:
        """`inputs` is all that the weights depend on, as JSON values."""
        name = digest_of(json.dumps([inputs, torch.__version__], sort_keys=True).encode())
        self._unfinished, self._finished = folder / f"{name}.pt", folder / f"{name}.finished"

    def load(self) -> Progress:
        for file in (self._finished, self._unfinished):
            # One that a power cut has torn is as good as none.
            with suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
                return Progress(**torch.load(file, "cpu", weights_only=True))
        return Progress()

    def save(self, progress: Progress, finished: bool) -> None:
        """The newest finished training stays, in case the run dies before DVC has recorded it."""
        # Through memory, since torch reports a full disk as a fault of its own file format.
        content = io.BytesIO()
        torch.save(vars(progress), content)
        write_bytes(self._finished if finished else self._unfinished, content.getvalue())
        if finished:
            others = set(self._finished.parent.glob("[!.]*.finished")) - {self._finished}
            for outdated in (self._unfinished, *others):
                outdated.unlink(missing_ok=True)
