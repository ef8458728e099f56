"""`leaflab evaluate` on a run's own test photos: its figures, and its time beside `predict`.

python benchmarks/evaluate.py PROJECT [MORE_PHOTOS ...]

PROJECT has finished a run. Each further folder of labelled photos is timed too.
"""

import json
import resource
import sys
import tempfile
from pathlib import Path

from running import run_python

from leaflab.core.records import Labels, PlacedPhoto, read_table
from leaflab.core.tables import write_csv

REPEATS = 3


def link_test_photos(project, folder):
    locations = json.loads((project / "data/locations.json").read_bytes())
    grades, rows = Labels.load(project / "data/labels.json").grades, []
    folder.mkdir()
    for photo in read_table(project / "data/split.jsonl", PlacedPhoto):
        if photo.split == "test":
            name = f"{len(rows)}{Path(photo.path).suffix}"
            (folder / name).symlink_to(Path(locations[photo.source], photo.path))
            grade = "" if photo.severity is None else grades[photo.severity]
            rows.append((name, photo.disease, grade, photo.group))
    write_csv(folder / "labels.csv", ["file", "disease", "severity", "group"], rows)


def cost(scratch, *words):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    spent = run_python(scratch, "-m", "leaflab", *words)
    return (
        spent.seconds,
        sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before,
        spent.gigabytes,
    )


def compare_times(model, photos, scratch):
    commands = {
        "predict": ("predict", model, photos, "--format", "csv"),
        "evaluate": ("evaluate", model, photos, "--output", "scored"),
    }
    runs = [
        {name: cost(scratch, *words) for name, words in commands.items()} for _ in range(REPEATS)
    ]
    best = {name: min(run[name] for run in runs) for name in commands}
    for name, (seconds, cpu, gigabytes) in best.items():
        print(f"{photos.name}, {name}: {seconds:.1f} s, {cpu:.1f} s of CPU, {gigabytes:.2f} GB")
    ratios = [ours / theirs for ours, theirs in zip(best["evaluate"], best["predict"], strict=True)]
    print(f"{photos.name}: {ratios[0]:.2f} times as long, {ratios[1]:.2f} times the CPU")


def main(project, *folders):
    model = project / "results/model.onnx"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        link_test_photos(project, scratch / "test")
        compare_times(model, scratch / "test", scratch)
        run, again = (
            json.loads((folder / "metrics.json").read_bytes())["test"]
            for folder in (project / "results", scratch / "scored")
        )
        gaps = [abs(v - again[t][k]) for t in run.keys() & again for k, v in run[t].items()]
        print(f"{len(gaps)} figures differ from the run's by at most {max(gaps):.1g}")
        for folder in folders:
            compare_times(model, folder, scratch)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
