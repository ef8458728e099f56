"""What a frozen DINOv2 sees in each photo. It has learned no label, so it can judge them all."""

from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from leaflab.core.devices import autocast, choose_device, choose_precision
from leaflab.core.files import write_bytes
from leaflab.core.pixels import Pixels, UnreadablePhoto, load_photo, to_network_input
from leaflab.core.threads import map_in_order

NETWORK = "vit_small_patch14_dinov2.lvd142m"
SIDE = 224
BLOCKS = (8, 11)  # the class token and the mean patch of each make the features
WIDTH = 2 * 384 * len(BLOCKS)
BATCH = 16

Features = NDArray[np.float32]


def features_folder(cache: Path) -> Path:
    return cache / "features" / "-".join(map(str, (NETWORK, SIDE, *BLOCKS)))


def features_of(files: Mapping[str, Path], cache: Path, mirror: Path | None) -> dict[str, Features]:
    """By digest, for the files that can be read. Only photos that are new to `cache` cost time."""
    folder = features_folder(cache)
    stored = {digest: folder / f"{digest[:2]}/{digest}" for digest in files}
    missing = [digest for digest, file in stored.items() if not _is_whole(file)]
    inputs = map_in_order(_network_input, [files[digest] for digest in missing])
    shown = tqdm(inputs, "Looking at new photos", len(missing), False, delay=1, unit="photo")
    readable = ((d, pixels) for d, pixels in zip(missing, shown, strict=True) if pixels is not None)
    describe = None
    while batch := dict(islice(readable, BATCH)):
        describe = describe or _describer(mirror)
        for digest, row in zip(batch, describe(np.stack(list(batch.values()))), strict=True):
            write_bytes(stored[digest], row.astype("<f2").tobytes())
    return {
        digest: np.frombuffer(file.read_bytes(), "<f2").astype(np.float32)
        for digest, file in stored.items()
        if _is_whole(file)
    }


def _is_whole(file: Path) -> bool:
    return file.exists() and file.stat().st_size == 2 * WIDTH


def _network_input(file: Path) -> Pixels | None:
    try:
        return to_network_input(load_photo(file, 256), SIDE, SIDE)
    except UnreadablePhoto:
        return None


def _describer(mirror: Path | None) -> Callable[[Pixels], Features]:
    # Imported here, since they take seconds and most calls find every photo in the cache.
    import timm
    import torch

    from leaflab.models.pretrained import find_weights
    from leaflab.models.timm_backbones import timm_weights

    weights = timm_weights(NETWORK)
    assert weights
    source = {"file": str(find_weights(weights, mirror)), "custom_load": False}
    device = choose_device("auto")
    net: Any = timm.create_model(NETWORK, True, pretrained_cfg_overlay=source, img_size=SIDE)
    net.eval().to(device)
    mean, std = (torch.tensor(net.pretrained_cfg[key], device=device) for key in ("mean", "std"))

    def describe(inputs: Pixels) -> Features:
        images = (torch.from_numpy(inputs).to(device) / 255 - mean) / std
        with torch.inference_mode(), autocast(device, choose_precision(device)):
            blocks = net.forward_intermediates(
                images.permute(0, 3, 1, 2),
                list(BLOCKS),
                return_prefix_tokens=True,
                norm=True,
                output_fmt="NLC",
                intermediates_only=True,
            )
        parts = [part for patches, token in blocks for part in (token[:, 0], patches.mean(1))]
        return torch.cat(parts, 1).float().cpu().numpy()

    return describe
