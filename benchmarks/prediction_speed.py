"""`leaflab predict` beside fastai with the same network and input size. Linux only.

    python benchmarks/prediction_speed.py MODEL PHOTOS [--timm-name NAME] [--skip-memory]

PHOTOS is a folder of small JPEGs; the 12-megapixel photos are enlarged from them, with noise
that brings them to the 3 to 4 MB of a phone's files. The peer's weights are untrained.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from leaflab.inference.predictor import Predictor

# A child's peak memory starts from its parent's, so a small process stands in between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
    "stdout=subprocess.DEVNULL); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def median_seconds(work: Callable[[], object], repeat: int) -> float:
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=repeat))


def enlarge(files: list[Path], folder: Path) -> list[Path]:
    noise = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16)
    large = [folder / f"{index}.jpg" for index in range(len(files))]
    for source, target in zip(files, large, strict=True):
        pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000))) + noise
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(target, quality=90)
    return large


def fastai_learner(predictor: Predictor, timm_name: str, files: list[Path]) -> Any:
    from fastai.vision.all import ImageDataLoaders, Resize, vision_learner

    info = predictor.info
    labels = list(itertools.islice(itertools.cycle(info.classes), len(files)))
    resize = Resize((info.height, info.width))
    loaders = ImageDataLoaders.from_lists(".", files, labels, item_tfms=resize, bs=32, device="cpu")
    learner = vision_learner(loaders, timm_name, pretrained=False)
    learner.remove_cb(learner.progress)
    return learner


def compare(name: str, predictor: Predictor, learner: Any, files: list[Path]) -> None:
    def peer_folder(workers: int) -> None:
        learner.get_preds(dl=learner.dls.test_dl(files, num_workers=workers))

    ours = median_seconds(lambda: predictor.predict(files[0]), 15)
    peer = median_seconds(lambda: learner.predict(files[0]), 15)
    print(f"{name}, one: {1e3 * ours:.1f} ms, fastai {1e3 * peer:.1f} ms, {peer / ours:.1f} times")
    ours = len(files) / median_seconds(lambda: list(predictor.predict_many(files)), 3)
    peer = len(files) / min(median_seconds(partial(peer_folder, n), 1) for n in (0, 2))
    print(f"{name}, folder: {ours:.1f} a second, fastai {peer:.1f}, {ours / peer:.1f} times")


def report_memory(command: list[str], files: list[Path], scratch: Path) -> None:
    for count in (1000, 10000):
        (folder := scratch / str(count)).mkdir()
        for index, file in zip(range(count), itertools.cycle(files)):
            (folder / f"{index}.jpg").symlink_to(file.resolve())
        peak = subprocess.check_output([sys.executable, "-c", PEAK, *command, str(folder)])
        print(f"{count} photos: {int(peak) / 1024:.0f} MiB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("photos", type=Path)
    parser.add_argument("--timm-name", default="mobilenetv3_large_100")
    parser.add_argument("--skip-memory", action="store_true")
    arguments = parser.parse_args()
    command = [sys.executable, "-m", "leaflab", "predict", arguments.model]
    small = sorted(p for p in arguments.photos.rglob("*") if p.suffix.lower() == ".jpg")[:256]
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"small": small, "12 megapixels": enlarge(small[:8], Path(scratch)) * 4}
        for name, files in sizes.items():
            start = partial(subprocess.run, [*command, files[0]], check=True, capture_output=True)
            print(f"{name}, from process start: {median_seconds(start, 7):.2f} s")
        predictor = Predictor(arguments.model)
        learner = fastai_learner(predictor, arguments.timm_name, small)
        for name, files in sizes.items():
            compare(name, predictor, learner, files)
        if not arguments.skip_memory:
            report_memory(command, small, Path(scratch))


if __name__ == "__main__":
    main()
