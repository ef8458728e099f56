"""leaflab beside its peers on the same photos: the whole wait, from a folder of JPEGs.

    python benchmarks/peers.py DATA OUT --only tomato-quick coffee-fastai ... [--seeds 0 1 2]

leaflab's time is that of `dvc repro` in a new project, up to a registered and reported model. A
peer's ends at its weights. Every run starts with an empty cache, and includes its imports.
Each run's outputs stay in OUT, and one that is there already is not run again.
"""

import argparse
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from statistics import mean

from running import Cost, datasets, new_project, run_python, run_stage

from leaflab.core.settings import Params, merged

PEERS = {"fastai": "fastai_peer.py", "timm": "timm_peer.py"}
PLAIN = {"composite": {"backgrounds": 0}, "field": {"train": False}}
QUICK = {
    "train": {"epochs": 5, "image_size": 128},
    "recipes": {"fast": {"first_size": 1, "drop_path": 0}},
}
UNSKIPPED = {"models": {"mobilenetv3_large": {"recipes": {"fast": {"skip_learned": 0}}}}}
OURS = {
    "quick": PLAIN | QUICK,
    "plain": PLAIN,
    "unskipped": PLAIN | UNSKIPPED,
    "defaults": {},
    "field": {"model": "field"},
}
DATA = ("tomato", "all", "mixed", "coffee", "chilli", "plantdoc")
RUNS = [f"{data}-{name}" for data in DATA for name in (*PEERS, *OURS)]


def run_peer(project: Path, name: str) -> Cost:
    for stage in ("fetch", "audit", "split"):  # untimed: only to give the peer the same split
        run_stage(project, stage)
    script = Path(__file__).resolve().with_name(name)
    cost = run_python(project, script, ".")
    run_python(project, script, ".", "--score")
    return cost


def measure(project: Path, contender: str, settings: Params) -> dict[str, float]:
    kept = project / "figures.json"
    if not kept.exists():
        shutil.rmtree(project, ignore_errors=True)
        new_project(project, merged(settings, OURS.get(contender, PLAIN)))
        if contender in PEERS:
            cost = run_peer(project, PEERS[contender])
        else:
            cost = run_python(project, "-m", "dvc", "repro")
        metrics = json.loads((project / "results/metrics.json").read_bytes())
        accuracies = {
            f"{part} {task} %": 100 * figures["accuracy"]
            for part in ("test", "field")
            for task, figures in metrics.get(part, {}).items()
            if "accuracy" in figures
        }
        kept.write_text(json.dumps(asdict(cost) | accuracies))
        shutil.rmtree(project / ".cache")
    return json.loads(kept.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", required=True, choices=RUNS)
    arguments = parser.parse_args()
    for run in arguments.only:
        name, contender = run.split("-")
        settings = datasets(arguments.data.resolve())[name]
        found = [
            measure(
                arguments.out / f"{run}-{seed}", contender, settings | {"train": {"seed": seed}}
            )
            for seed in ([0] if contender in PEERS else arguments.seeds)
        ]
        for figure in found[0]:
            values = [each[figure] for each in found]
            each = ", ".join(f"{value:.1f}" for value in values)
            print(f"{run:22}{figure:18}{mean(values):7.1f}  ({each})", flush=True)


if __name__ == "__main__":
    main()
