"""The device that `train.device` stands for, for masks, training and export alike."""

from typing import Any

from leaflab.core.errors import LeaflabError


def choose_device(wanted: str) -> Any:
    """A `torch.device`. Torch is imported only here, since most stages need none."""
    import torch

    present = {"cuda": wanted != "cpu" and _cuda_works(), "mps": torch.backends.mps.is_available()}
    found = [*(name for name, there in present.items() if there), "cpu"]
    if wanted != "auto" and wanted not in found:
        old = " (its GPU is too old for this build of PyTorch)" * torch.cuda.is_available()
        raise LeaflabError(
            f"train.device is {wanted}, but this machine has: {', '.join(found)}"
            + old * (wanted == "cuda")
        )
    return torch.device(found[0] if wanted == "auto" else wanted)


def _cuda_works() -> bool:
    """A card older than all of the build's kernels is available, and fails at its first use."""
    import torch

    if not torch.cuda.is_available():
        return False
    major, minor = torch.cuda.get_device_capability()
    built = [name[3:].rstrip("af") for name in torch.cuda.get_arch_list() if name[:3] == "sm_"]
    return 10 * major + minor >= min(map(int, built), default=0)


def choose_precision(device: Any) -> Any:
    """Half precision only where the hardware has it: emulated, it is slower than float32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def autocast(device: Any, precision: Any) -> Any:
    import torch

    # CUDA graphs can't replay a cast that was cached, and a step uses each weight once anyway.
    enabled = precision != torch.float32
    return torch.autocast(device.type, precision if enabled else None, enabled, cache_enabled=False)
