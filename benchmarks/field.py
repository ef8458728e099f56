"""The runs of docs/field.md, each in a new project.

    python benchmarks/field.py DATA OUT {default,field,phone,lab-only,plantdoc} [--seed N]

The tomato runs get a mirror without apple and grape, so that prediction_trust.py can show them
crops that they never saw in any form. `phone` needs `field` to have run with the same seed.
`lab-only` and `plantdoc` stop at the weights, and are scored in PyTorch.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from running import TO_WEIGHTS, datasets, new_project, run_python, run_stage

from leaflab.core.devices import autocast, choose_precision
from leaflab.core.pixels import load_photo, to_network_input
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.core.settings import merged
from leaflab.models.registry import load_weights

HELD_BACK = ("apple", "grape")
RUNS = {
    "default": {},
    "field": {"model": "field"},
    "phone": {"model": "field_phone"},
    "lab-only": {"model": "field", "field": {"train": False}, "train": {"epochs": 3}},
    "plantdoc": {"model": "field"},
}


def mirror_without_held_back(data: Path, mirror: Path) -> Path:
    for folder in (*data.glob("plantvillage/raw/color/*"), *data.glob("plantdoc/*/*")):
        link = mirror / folder.relative_to(data)
        if not (folder.name.lower().startswith(HELD_BACK) or link.exists()):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder)
    return mirror


@torch.no_grad()
def report_accuracy(project: Path, parts: dict[str, dict[Path, str]]) -> None:
    model, card = load_weights(project / "results/weights.safetensors")
    cpu = torch.device("cpu")
    for part, labels in parts.items():
        photos = (load_photo(file, card.photo_size) for file in labels)
        pixels = np.stack([to_network_input(p, card.height, card.width) for p in photos])
        with autocast(cpu, choose_precision(cpu)):
            logits = torch.cat([model(x)["disease"] for x in torch.from_numpy(pixels).split(8)])
        right = np.array(card.labels.classes)[logits.argmax(1)] == list(labels.values())
        print(f"{part}: {right.sum()} of {len(right)}, {right.mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("out", type=lambda text: Path(text).resolve())
    parser.add_argument("run", choices=RUNS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    data, out, run, seed = arguments.data, arguments.out, arguments.run, arguments.seed
    settings = datasets(data)["plantdoc" if run == "plantdoc" else "mixed"]
    if run != "plantdoc":
        settings["mirror"] = str(mirror_without_held_back(data, out / "mirror"))
    teacher = str(out / f"field-{seed}/results/weights.safetensors") if run == "phone" else None
    settings = merged(merged(settings, RUNS[run]), {"train": {"seed": seed, "teacher": teacher}})
    project = new_project(out / f"{run}-{seed}", settings)
    if run not in ("lab-only", "plantdoc"):
        print(f"{run}: {run_python(project, '-m', 'dvc', 'repro')}")
        raise SystemExit

    print(f"{run}: {sum(run_stage(project, stage).seconds for stage in TO_WEIGHTS):.0f} s")
    photos = read_table(project / "data/split.jsonl", PlacedPhoto)
    parts = {
        part: {data / p.source / p.path: p.disease for p in photos if p.split == part}
        for part in ("test", "field")[: 1 if run == "plantdoc" else 2]
    }
    if run == "plantdoc":
        parts["all test photos"] = {f: f.parent.name for f in data.glob("plantdoc/test/*/*")}
    report_accuracy(project, parts)
