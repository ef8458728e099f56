"""Train on BRACOL in one of four ways, and score the model on the masks that the authors held out.

python benchmarks/lesions.py DATA FOLDER {masks,few,grades,plain} [--test] [--seed N]

masks   a leaf with a mask keeps that mask's part, and the others their classification part
few     the same, with 20 of the training masks and no other
grades  the authors' classification split, without the 50 test masks, 34 of which it would train on
plain   that split without any mask
"""

import argparse
import csv
import json
import random
from pathlib import Path

from running import TO_METRICS, new_project, run_stage

from leaflab.core.lesion_scores import lesion_metrics, overlap
from leaflab.core.lesions import LESION, resized_map, share_of
from leaflab.core.tables import write_csv
from leaflab.inference.predictor import Predictor
from leaflab.sources.lesion_masks_formats import read_picture


def masks_of(data: Path, part: str) -> dict[Path, Path]:
    """Each whole photo's mask, as the authors drew it."""
    root = data / "bracol/segmentation/dataset"
    photos = sorted((root / "images" / part).iterdir())
    return {photo: root / "annotations" / part / f"{photo.stem}_mask.png" for photo in photos}


def make_project(data: Path, folder: Path, way: str, seed: int, backgrounds: int) -> Path:
    masks = {part: masks_of(data, part) for part in ("train", "val", "test")}
    with (data / "bracol/authors-split.csv").open() as table:
        paths = {Path(row["path"]).stem: row for row in csv.DictReader(table)}
    if way in ("masks", "few"):
        for part, photos in masks.items():
            for name in paths.keys() & {photo.stem for photo in photos}:
                paths[name]["split"] = part
    write_csv(folder / "split.csv", ["path", "split"], [list(r.values()) for r in paths.values()])

    labelled = [pair for pair in masks["train"].items() if pair[0].stem in paths]
    kept = {
        "masks": [pair for photos in masks.values() for pair in photos.items()],
        "few": random.Random(seed).sample(labelled, 20),
        "grades": [*masks["train"].items(), *masks["val"].items()],
        "plain": [],
    }[way]
    shared = [data / "bracol/classification", data / "backgrounds", data / "u2net"]
    for source in [*shared, *(file for pair in kept for file in pair)]:
        link = folder / "mirror" / source.relative_to(data)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(source)
    settings = {"dataset": "coffee", "mirror": str(folder / "mirror"), "train": {"seed": seed}}
    settings["composite"] = {"backgrounds": backgrounds}
    return new_project(
        folder / "project", settings | {"split": {"file": str(folder / "split.csv")}}
    )


def figures(pairs) -> dict[str, float]:
    """From each drawn map and the one that was found."""
    pairs = [(drawn, resized_map(found, drawn.shape)) for drawn, found in pairs]
    healthy = [share_of(found) for drawn, found in pairs if not (drawn == LESION).any()]
    return lesion_metrics([overlap(*pair) for pair in pairs], healthy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("way", choices=["masks", "few", "grades", "plain"])
    parser.add_argument("--test", action="store_true", help="score a finished run on test photos")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backgrounds", type=int, default=8, help="0 turns composites off")
    arguments = parser.parse_args()
    project, part = arguments.folder / "project", "test" if arguments.test else "val"
    if not arguments.test:
        way, seed, backgrounds = arguments.way, arguments.seed, arguments.backgrounds
        make_project(arguments.data, arguments.folder, way, seed, backgrounds)
        seconds = {stage: round(run_stage(project, stage).seconds, 1) for stage in TO_METRICS}
        print(f"{sum(seconds.values()):.0f} s", seconds)
    metrics = json.loads((project / "results/metrics.json").read_bytes())[part]
    print(
        {task: metrics[task]["accuracy"] for task in ("disease", "severity")},
        metrics.get("lesions"),
    )
    if arguments.way in ("masks", "few"):
        masks = masks_of(arguments.data, part)
        answers = Predictor(project / "results/model.onnx").predict_many(masks, lesion_map=True)
        found = (answer.lesion_map for answer in answers)
        print("whole photos:", figures(zip(map(read_picture, masks.values()), found, strict=True)))
