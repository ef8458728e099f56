"""Time and peak memory of every stage and command, on 300 and on 3,000 tomato photos.

python benchmarks/stages.py DATA

Training runs for one epoch, since its time is that of peers.py.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from running import TO_METRICS, Cost, new_project, run_python, run_stage

COMMANDS = {
    "leaflab audit": ["audit", "photos"],
    "leaflab predict": ["predict", "results/model.onnx", "photos"],
    "leaflab init": ["init", "new", "--photos", "photos"],
}


def measure(data: Path, project: Path, every: int) -> dict[str, Cost]:
    for source in sorted(data.glob("plantvillage/raw/color/Tomato*/*"))[::every]:
        (project / "photos" / source.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, project / "photos" / source.parent.name / source.name)
    no_gates = {"val": {"disease": {"accuracy": 0, "macro_f1": 0, "kappa": None}}}
    own = {"dataset": "own", "photos": "photos", "mirror": str(data)}
    new_project(project, own | {"train": {"epochs": 1}, "gates": no_gates})
    costs = {stage: run_stage(project, stage) for stage in (*TO_METRICS, "register")}
    shutil.rmtree(project / ".cache")
    return costs | {n: run_python(project, "-m", "leaflab", *w) for n, w in COMMANDS.items()}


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
