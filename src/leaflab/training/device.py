"""Which device trains, and at what precision."""

import ctypes
import platform

import torch

from leaflab.errors import LeaflabError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(wanted: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    found = [name for name, there in present.items() if there]
    if wanted != "auto" and wanted not in found:
        raise LeaflabError(f"train.device is {wanted}, but this machine has: {', '.join(found)}")
    return torch.device(found[0] if wanted == "auto" else wanted)


def choose_precision(device: torch.device) -> torch.dtype:
    """Half precision only where the hardware has it: emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    # CUDA graphs can't replay a cast that was cached, and a step uses each weight once anyway.
    enabled = precision != torch.float32
    return torch.autocast(device.type, precision if enabled else None, enabled, cache_enabled=False)


def keep_freed_memory() -> None:
    """glibc hands large buffers back after each step; faulting them in again costs a quarter."""
    if platform.libc_ver()[0] == "glibc":
        for limit in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(limit, 2**30)
