"""Time and peak memory of every stage and command, on 300 and on 3,000 tomato photos.

python benchmarks/stages.py DATA

Training runs for one short epoch without composites: peers.py times it, and masks.py the masks.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from running import TO_METRICS, Cost, new_project, run_python, run_stage

MODEL = "results/model.onnx"
COMMANDS = {
    "audit": ["photos"],
    "predict": [MODEL, "photos"],
    "evaluate": [MODEL, "photos", "--output", "scored"],
    "score": [MODEL, "photos", "--output", "trial.xlsx"],
    "app": [MODEL, "--output", "site", "--mirror", "{data}"],
    "init": ["../{name}-new", "--photos", "photos"],
    "upgrade": ["--yes"],
    "study": ["one-row"],
}
STUDY = "title: One row\nrows: {other: {settings: {train: {seed: 1}}}}\n"


def measure(data: Path, project: Path, every: int) -> dict[str, Cost]:
    for source in sorted(data.glob("plantvillage/raw/color/Tomato*/*"))[::every]:
        (project / "photos" / source.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, project / "photos" / source.parent.name / source.name)
    no_gates = {"val": {"disease": {"accuracy": 0, "macro_f1": 0, "kappa": None}}}
    own = {"dataset": "own", "photos": "photos", "mirror": str(data)}
    short = {"train": {"epochs": 1, "image_size": 128}, "composite": {"backgrounds": 0}}
    new_project(project, own | short | {"gates": no_gates})
    (project / "studies/one-row.yaml").write_text(STUDY)
    costs = {stage: run_stage(project, stage) for stage in (*TO_METRICS, "register")}
    shutil.rmtree(project / ".cache")
    for name, words in COMMANDS.items():
        typed = [word.format(data=data, name=project.name) for word in words]
        costs[f"leaflab {name}"] = run_python(project, "-m", "leaflab", name, *typed)
    review = ("-m", "leaflab", "review", "photos", "--no-browser")
    return costs | {"leaflab review": run_python(project, *review, until="Review at")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(data, Path(scratch, str(every)), every) for every in (10, 1))
    for name in small:
        print(f"{name:18}{small[name]!s:>20}{large[name]!s:>20}")


if __name__ == "__main__":
    main()
