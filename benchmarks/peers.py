"""leaflab beside fastai on the same photos, from a folder of JPEGs to trained weights.

    python benchmarks/peers.py DATA OUT [--seeds 0 1 2] [--only tomato-quick coffee-fastai ...]

Every run starts with an empty cache, and its time includes starting Python and its imports.
Each run's outputs stay in OUT, and one that is there already is not run again.
"""

import argparse
import json
import shutil
from pathlib import Path
from statistics import mean

from running import TO_METRICS, TO_WEIGHTS, datasets, new_project, run_python, run_stage

from leaflab.core.settings import Params, merged

PEERS = {"fastai": [], "fastai_tuned": ["--tuned"]}
PLAIN = {"composite": {"backgrounds": 0}}
QUICK = {
    "train": {"epochs": 7, "image_size": 160},
    "recipes": {"fast": {"first_size": 0.8, "drop_path": 0}},
}
FIELD = {"model": "convnext_tiny_field", "field": {"train": True}}
OURS = {"quick": PLAIN | QUICK, "fast": PLAIN, "composites": {}, "field": FIELD}
RUNS = [f"tomato-{name}" for name in (*PEERS, *OURS)]
RUNS += [
    f"{data}-{name}" for data in ("coffee", "chilli") for name in ("fastai", "fast", "composites")
]


def run_peer(project: Path, flags: list[str]) -> float:
    for stage in ("fetch", "audit", "split"):  # untimed: only to give the peer the same split
        run_stage(project, stage)
    script = Path(__file__).resolve().with_name("fastai_peer.py")
    seconds = run_python(project, script, ".", *flags).seconds
    run_python(project, script, ".", "--score")
    return seconds


def run_ours(project: Path) -> float:
    costs = {stage: run_stage(project, stage) for stage in TO_METRICS}
    return sum(costs[stage].seconds for stage in TO_WEIGHTS)


def measure(project: Path, contender: str, settings: Params) -> dict[str, float]:
    kept = project / "figures.json"
    if not kept.exists():
        shutil.rmtree(project, ignore_errors=True)
        new_project(project, merged(settings, OURS.get(contender, PLAIN)))
        seconds = run_peer(project, PEERS[contender]) if contender in PEERS else run_ours(project)
        metrics = json.loads((project / "results/metrics.json").read_bytes())
        accuracies = {
            f"{part} {task} %": 100 * figures["accuracy"]
            for part in ("test", "field")
            for task, figures in metrics.get(part, {}).items()
        }
        kept.write_text(json.dumps({"seconds": seconds, **accuracies}))
        shutil.rmtree(project / ".cache")
    return json.loads(kept.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", default=RUNS, choices=RUNS)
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
