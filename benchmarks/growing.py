"""A season in small: train, add 200 photos and correct 20, then go on or start afresh.

python benchmarks/growing.py PHOTOS OUT

PHOTOS has a folder for each class. The added photos are the last of each class by name.
"""

import argparse
import json
import random
import shutil
from pathlib import Path

from running import new_project, run_python

from leaflab.core.records import PlacedPhoto, read_table

ADDED, CORRECTED = 200, 20


def copy(file: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(file, folder / file.name)


def run(project: Path, title: str, *settings: str) -> dict[str, str]:
    cost = run_python(project, "-m", "dvc", "exp", "run", *(f"-S{text}" for text in settings))
    metrics = json.loads((project / "results/metrics.json").read_bytes())
    parts = {part: metrics[part]["disease"] for part in ("val", "test")}
    figures = [f"{part} {p['accuracy']:.1%} of {p['photos']}" for part, p in parts.items()]
    seconds = f"training {metrics['train_seconds']:.0f} s, whole run {cost.seconds:.0f} s"
    print(f"{title}: {seconds}, {', '.join(figures)}", flush=True)
    return {p.digest: p.split for p in read_table(project / "data/split.jsonl", PlacedPhoto)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    photos, rng = arguments.out.resolve() / "photos", random.Random(0)
    classes = {folder.name: sorted(folder.iterdir()) for folder in arguments.photos.glob("*/")}
    kept = 1 - ADDED / sum(map(len, classes.values()))
    first = [f for _, files in sorted(classes.items()) for f in files[: round(kept * len(files))]]
    misfiled, wrong = [], set(rng.sample(first, CORRECTED))
    for file in first:
        if file in wrong:
            other = rng.choice(sorted(classes.keys() - {file.parent.name}))
            misfiled.append(copy(file, photos / other))
        else:
            copy(file, photos / file.parent.name)
    project = new_project(arguments.out.resolve() / "project", {})
    before = run(project, "at first", "dataset=own", f"photos={photos}", "composite.backgrounds=0")

    for file in misfiled:
        file.unlink()
    shutil.copytree(arguments.photos, photos, copy_function=shutil.copyfile, dirs_exist_ok=True)
    after = run(project, "going on", "train.start=models:/photos@champion")
    moved = sum(after.get(digest, part) != part for digest, part in before.items())
    print(f"{moved} photos changed their part, and {len(before.keys() - after)} were dropped")
    run(project, "afresh", "train.start=null")


if __name__ == "__main__":
    main()
