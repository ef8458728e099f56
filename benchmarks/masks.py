"""Leaf masks: speed beside backgroundremover, overlap with references, and what is held back.

python benchmarks/masks.py DATA_FOLDER
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import binary_fill_holes

from leaflab.core.files import digest_of
from leaflab.core.records import ListedPhoto
from leaflab.core.store import PhotoStore
from leaflab.masks.stage import LOCATION, TRUSTED, MaskWeights
from leaflab.masks.store import MaskStore

PHOTO_SIZE, PEER_PHOTOS = 288, 10


def references(data: Path) -> Iterator[tuple[str, Path, np.ndarray]]:
    """Each crop's name, photo and mask. Masks are on black, with holes where a leaf is dark."""

    def mask(file: Path, black: int) -> np.ndarray:
        return binary_fill_holes(np.asarray(Image.open(file).convert("RGB")).max(2) > black)

    raw = data / "plantvillage/raw"
    for file in sorted(raw.glob("segmented/*/*")):
        frame = file.stem.split("___")[1].removesuffix("_final_masked")
        photo = next((raw / "color" / file.parent.name).glob(f"*{frame}.*"))
        crop = "maize" if file.parent.name.startswith("Corn") else "apple and pepper"
        yield crop, photo, mask(file, 20)
    bracol = data / "bracol/segmentation/dataset"
    for file in sorted(bracol.glob("annotations/test/*")):
        yield "coffee", bracol / "images/test" / f"{file.name.split('_')[0]}.jpg", mask(file, 80)


def coffee_lesions(photo: Path) -> np.ndarray:
    file = photo.parents[2] / "annotations/test" / f"{photo.stem}_mask.png"
    return np.asarray(Image.open(file).convert("RGB"))[..., 0] > 127


def timed(work: Callable[[], object], count: int) -> np.ndarray:
    """Milliseconds a photo, of wall time and of CPU time."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return ([time.perf_counter(), time.process_time()] - start) * 1000 / count


def report_quality(title: str, crops: np.ndarray, ious: np.ndarray, kept: np.ndarray) -> None:
    medians = [f"{crop} {np.median(ious[crops == crop]):.3f}" for crop in np.unique(crops)]
    bad, good = ious < 0.7, ious > 0.9
    print(f"{title}: median IoU {', '.join(medians)}")
    print(f"  IoU under 0.7, held back: {(bad & ~kept).sum()} of {bad.sum()}")
    print(f"  IoU over 0.9, kept: {(good & kept).sum()} of {good.sum()}")


def main(data: Path, scratch: Path) -> None:
    weights = data / "u2net/u2netp.pth"
    os.environ["U2NETP_PATH"] = str(weights)
    from backgroundremover import bg

    crops, files, truths = zip(*references(data), strict=True)
    photos = [
        ListedPhoto(source="data", path=str(file), digest=digest_of(file.read_bytes()), disease="")
        for file in files
    ]
    store = PhotoStore(scratch / "pixels", {"data": str(data), LOCATION: str(weights)}, PHOTO_SIZE)
    masks = MaskStore(scratch / "masks", store, MaskWeights(network="u2netp", digest=""))

    def peer(sample: tuple[Path, ...]) -> list[object]:
        return [bg.remove(file.read_bytes(), "u2netp", only_mask=True) for file in sample]

    peer(files[:1])  # pays for both sides' imports
    theirs = timed(lambda: peer(files[:: len(files) // PEER_PHOTOS][:PEER_PHOTOS]), PEER_PHOTOS)
    ours = timed(lambda: masks.ensure(photos), len(photos))
    for clock, peer_ms, own_ms in zip(("wall", "CPU"), theirs, ours, strict=True):
        ratio = peer_ms / own_ms
        print(f"{clock} ms a photo: bg.remove {peer_ms:.0f}, leaflab {own_ms:.1f}, {ratio:.1f}x")

    found = [masks.mask(photo) > 127 for photo in photos]
    ious = np.array([(a & b).sum() / (a | b).sum() for a, b in zip(found, truths, strict=True)])
    kept = np.array([masks.verdict(photo) == TRUSTED for photo in photos])
    report_quality(f"all {len(photos)} references", np.array(crops), ious, kept)
    report_quality("the half not tuned on", np.array(crops)[1::2], ious[1::2], kept[1::2])
    spared = [
        mask[lesions].mean()
        for crop, file, mask, trusted in zip(crops, files, found, kept, strict=True)
        if crop == "coffee" and trusted and (lesions := coffee_lesions(file)).any()
    ]
    print(
        f"coffee lesion pixels inside trusted masks, {len(spared)} leaves: "
        f"mean {np.mean(spared):.1%}, least {min(spared):.1%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().data.resolve(), Path(folder))
