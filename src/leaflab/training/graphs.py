"""CUDA graphs. At these batch sizes a GPU mostly waits for Python; a replay is one launch."""

from collections.abc import Callable

import torch
from torch import Tensor

from leaflab.training.batches import Batch

Outputs = tuple[Tensor, ...]
_STEPS_BEFORE_RECORDING = 3  # libraries and optimisers allocate in their first steps


class GraphedStep:
    """Runs a whole training step as a graph, which is recorded anew for each shape of batch."""

    def __init__(self, step: Callable[[Batch], Outputs]) -> None:
        self._step = step
        self._stream = torch.cuda.Stream()
        self._shape: torch.Size | None = None
        self._steps_at_shape = 0
        self._recording: tuple[torch.cuda.CUDAGraph, Batch, Outputs] | None = None

    def _warm_up(self, batch: Batch) -> Outputs:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self._step(batch)
        torch.cuda.synchronize()
        return result

    def _record(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Outputs]:
        graph = torch.cuda.CUDAGraph()
        # The loader's thread goes on pinning memory meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            return graph, batch, self._step(batch)

    def __call__(self, batch: Batch) -> Outputs:
        pixels, targets = batch
        if pixels.shape != self._shape:
            self._shape, self._steps_at_shape, self._recording = pixels.shape, 0, None
        self._steps_at_shape += 1
        if self._steps_at_shape <= _STEPS_BEFORE_RECORDING:
            return self._warm_up(batch)
        self._recording = self._recording or self._record(batch)
        graph, (recorded_pixels, recorded_targets), result = self._recording
        recorded_pixels.copy_(pixels)
        for task, target in targets.items():
            recorded_targets[task].copy_(target)
        graph.replay()
        return tuple(part.clone() for part in result)
