import argparse
import json
from pathlib import Path

from benchmarks import paper_studies
from benchmarks.paper_studies.host import Host
from benchmarks.paper_studies.jobs import ON_CPU, ON_GPU, prepare
from benchmarks.paper_studies.report import report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=paper_studies.__doc__.partition("\n")[0])
    parser.add_argument("step", choices=("prepare", "train", "report"))
    parser.add_argument("folder", type=lambda typed: Path(typed).resolve())
    parser.add_argument("mirror", type=lambda typed: Path(typed).resolve(), nargs="?")
    parser.add_argument(
        "--changes", type=json.loads, default={}, help="settings for a trial, as JSON"
    )
    parser.add_argument("--cpu", action="store_true", help="the small budget, for a CPU")
    arguments = parser.parse_args()
    studies = ON_CPU if arguments.cpu else ON_GPU
    if arguments.step == "prepare":
        prepare(arguments.folder, arguments.mirror, studies)
    elif arguments.step == "train":
        Host(arguments.folder, arguments.mirror, arguments.changes).work()
    else:
        report(arguments.folder, studies)
