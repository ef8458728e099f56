"""CUDA graphs. At these batch sizes a GPU mostly waits for Python; a replay launches all at once."""

from typing import Any

import torch
from torch import Tensor, nn


class Graphed:
    """Runs a training model's forward and backward passes as graphs, recorded for each new shape."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._shape: torch.Size | None = None
        self._replay: Any = None

    def __call__(self, pixels: Tensor) -> dict[str, Tensor]:
        if pixels.shape != self._shape:
            self._shape, self._replay = pixels.shape, None  # frees the last graph's memory
            # Recording replaces the forward method of what it is given, hence the wrapper.
            wrapper = nn.Sequential(self._model)
            self._replay = torch.cuda.make_graphed_callables(wrapper, (pixels.clone(),))
        logits: dict[str, Tensor] = self._replay(pixels)
        return logits
