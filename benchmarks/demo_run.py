"""Time a first `dvc repro` on the demo, stage by stage, and then one with nothing to do.

python benchmarks/demo_run.py
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path


def time_stages(project: Path) -> dict[str, float]:
    """A stage's time runs until the next starts, so DVC's own work is counted too."""
    starts = [("DVC's start", time.perf_counter())]
    with subprocess.Popen(["dvc", "repro"], cwd=project, stdout=subprocess.PIPE, text=True) as dvc:
        for line in dvc.stdout or ():
            if stage := re.match(r"Running stage '(\w+)'", line):
                starts.append((stage[1], time.perf_counter()))
    if dvc.returncode:
        raise SystemExit("dvc repro failed")
    starts.append(("end", time.perf_counter()))
    return {name: end - start for (name, start), (_, end) in pairwise(starts)}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["leaflab", "init", scratch], check=True)
        seconds = time_stages(Path(scratch))
        idle = [sum(time_stages(Path(scratch)).values()) for _ in range(5)]
    total = sum(seconds.values())
    seconds["all"] = total
    seconds["all but train"] = total - seconds["train"]
    seconds["nothing to do (median of 5)"] = statistics.median(idle)
    for name, taken in seconds.items():
        print(f"{name:30}{taken:6.1f} s")


if __name__ == "__main__":
    main()
