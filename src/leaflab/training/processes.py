"""The processes that train one model together, as torchrun starts them, and their memory."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as distributed
from torch import Tensor, nn

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """glibc hands large buffers back after each step; faulting them in again costs a quarter."""
    if platform.libc_ver()[0] == "glibc":
        for limit in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(limit, 2**30)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1

    @property
    def writes(self) -> bool:
        return self.rank == 0

    def total(self, values: Tensor) -> Tensor:
        if self.count > 1:
            distributed.all_reduce(values)
        return values

    def from_writer[Value](self, value: Value) -> Value:
        box = [value]
        if self.count > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def from_all[Value](self, values: list[Value]) -> list[Value]:
        parts = [values] * self.count
        if self.count > 1:
            distributed.all_gather_object(parts, values)
        return [value for part in parts for value in part]

    def share_buffers(self, model: nn.Module) -> None:
        """Batch norm statistics drift apart; every process must score the writer's model."""
        for buffer in model.buffers() if self.count > 1 else ():
            distributed.broadcast(buffer, 0)


@contextmanager
def joined(device: torch.device) -> Iterator[Processes]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Processes()
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
