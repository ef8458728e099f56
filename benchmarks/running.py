"""Running stages and commands as processes of their own, with time and peak memory. Not Windows."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from leaflab.core.devices import autocast, choose_device, choose_precision
from leaflab.core.settings import Params, merged, read_params

REPOSITORY = Path(__file__).resolve().parents[1]
TO_WEIGHTS = ("fetch", "audit", "split", "segment", "composite", "train")
TO_METRICS = (*TO_WEIGHTS, "export", "evaluate")


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def datasets(data: Path) -> dict[str, Params]:
    tomato = {"file": str(data / "plantvillage/tomato-benchmark-split.csv")}
    mixed = {"file": str(data / "plantdoc/tomato-field-split.csv")}
    settings = {
        "tomato": {"dataset": "tomato", "split": tomato},
        # For a mirror that holds them all, split as the third paper does.
        "all": {"dataset": "tomato", "split": {"by": "photo", "ratio": "8:1:1"}},
        "mixed": {"dataset": "tomato", "split": mixed},
        "plantdoc": {"dataset": "plantdoc"},
        "coffee": {"dataset": "coffee", "split": {"file": str(data / "bracol/authors-split.csv")}},
        "chilli": {"dataset": "own", "photos": str(data / "chilli")},
    }
    return {name: {"mirror": str(data), **values} for name, values in settings.items()}


def new_project(folder: Path, changes: Params) -> Path:
    subprocess.run(
        [sys.executable, "-m", "leaflab", "init", folder], check=True, stdout=subprocess.DEVNULL
    )
    YAML().dump(merged(read_params(REPOSITORY / "params.yaml"), changes), folder / "params.yaml")
    return folder


def run_python(project: Path, *arguments: object, until: str = "") -> Cost:
    """The cache is the project's own, and what is printed goes to log.txt there.

    A server is stopped once it has printed `until`.
    """
    environment = {name: value for name, value in os.environ.items() if name != "LEAFLAB_CACHE"}
    with (project / "log.txt").open("a") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=project,
            env=environment,
            stdout=log,
            stderr=log,
        )
        while until and not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if until.encode() in Path(log.name).read_bytes():
                os.kill(process.pid, signal.SIGKILL)
            time.sleep(0.05)
        _, status, usage = os.wait4(process.pid, 0)
    if status not in (0, signal.SIGKILL * bool(until)):
        sys.exit((project / "log.txt").read_text()[-2000:])
    gigabytes = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return Cost(time.perf_counter() - start, gigabytes)


def run_stage(project: Path, stage: str) -> Cost:
    return run_python(project, "-m", f"pipeline.{stage}")


def best_precision() -> Any:
    """A peer gets bf16 where leaflab does: on a CPU without it, it would only slow the peer."""
    cpu = choose_device("cpu")
    return autocast(cpu, choose_precision(cpu))


def peer_arguments(description: str | None) -> tuple[Any, bool]:
    """For a peer's script: the run's photos as a data frame, and whether to score or to train."""
    import pandas as pd

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("run", type=Path)
    parser.add_argument("--score", action="store_true", help="score the weights saved before")
    arguments = parser.parse_args()
    folders = json.loads((arguments.run / "data/locations.json").read_bytes())
    photos = pd.read_json(arguments.run / "data/split.jsonl", lines=True)
    photos["file"] = photos.source.map(folders) + "/" + photos.path
    return photos, arguments.score
