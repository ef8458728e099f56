"""The audit's time and memory for 3,000 photos and for ten times as many, from a cold cache.

python benchmarks/audit_scale.py DATA_FOLDER [--times 10] [--train] [--huge]

The large set is the tomato photos with nine altered copies of each, as pre-augmented sets are,
which is the most work for the search for copies. It needs 7 GB of disk. Linux and macOS only.
"""

import argparse
import random
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from altered_copies import brightened, cropped, mirrored, tilted, turned
from PIL import Image
from running import new_project, run_stage


def add_copies(photos: Path, numbers: range, source: Path) -> None:
    rng = random.Random(f"{source.name} {numbers}")
    with Image.open(source) as opened:
        image = opened.convert("RGB")
    for _ in numbers:
        first, second = rng.sample([brightened, cropped, mirrored, tilted, turned], 2)
        name = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=12))
        second(first(image, rng), rng).save(photos / source.parent.name / f"{name}.jpg", quality=90)


def run_stages(project: Path, title: str) -> float:
    costs = {stage: run_stage(project, stage) for stage in ("fetch", "audit", "split")}
    print(title, *(f"{stage}: {cost}" for stage, cost in costs.items()), sep="\n  ", flush=True)
    return costs["audit"].seconds


def decoded(project: Path) -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in (project / ".cache/pixels").rglob("*.npy")}


def measure_huge(sources: list[Path], project: Path) -> None:
    """Eight PNGs of 119 megapixels with transparency, among a few ordinary photos."""
    new_project(project, {"dataset": "own", "photos": "photos", "composite": {"backgrounds": 0}})
    for number, source in enumerate(sources[::100]):
        (folder := project / "photos" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        with Image.open(source) as image:
            size = (10_900, 10_900) if number < 8 else image.size
            large = image.convert("RGBA").resize(size, Image.Resampling.NEAREST)
        large.save(folder / f"{source.stem}.png", compress_level=1)
    run_stages(project, "with eight photos of 119 megapixels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--times", type=int, default=10, help="1 skips the large set")
    parser.add_argument("--train", action="store_true", help="one epoch on the large set")
    parser.add_argument("--huge", action="store_true", help="only measure eight huge PNGs")
    arguments = parser.parse_args()
    sources = sorted(arguments.data.glob("plantvillage/raw/color/Tomato*/*"))
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.huge:
            measure_huge(sources, Path(scratch))
            return
        project, photos = Path(scratch), Path(scratch, "photos")
        for source in sources:
            (photos / source.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, photos / source.parent.name / source.name)
        own = {"dataset": "own", "photos": "photos", "composite": {"backgrounds": 0}}
        new_project(project, own | {"train": {"epochs": 1}})

        small = run_stages(project, f"{len(sources):,} photos")
        before = decoded(project)
        for source in sources[:10]:
            add_copies(photos, range(1), source)
        run_stages(project, "with ten more")
        print(f"  photos decoded: {len(decoded(project).items() - before.items())}")

        if arguments.times > 1:
            with ThreadPoolExecutor() as pool:
                list(pool.map(partial(add_copies, photos, range(1, arguments.times)), sources))
            shutil.rmtree(project / ".cache")
            large = run_stages(project, f"{arguments.times} times as many")
            print(f"the large audit took {large / small:.1f} times as long", flush=True)
            for stage in ("segment", "composite", "train") if arguments.train else ():
                print(f"  {stage}: {run_stage(project, stage)}")


if __name__ == "__main__":
    main()
