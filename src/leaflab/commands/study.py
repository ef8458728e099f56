"""`leaflab study`: each row and seed through the pipeline, then tables from their MLflow runs."""

import argparse
import shlex

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import read_params
from leaflab.core.workspace import Workspace
from leaflab.projects.template import default_params
from leaflab.studies.experiments import cloned
from leaflab.studies.plan import find_study, plan_runs, read_study
from leaflab.studies.report import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", help="paper1 to paper5, five, or your own YAML file")
    parser.add_argument(
        "-S", dest="settings", action="append", default=[], metavar="NAME=VALUE",
        help="a setting for every row, as in `dvc exp run`; params.yaml stays as it is",
    )  # fmt: skip
    parser.add_argument("--rows", nargs="+", metavar="ROW", help="run only these rows")


def run(arguments: argparse.Namespace) -> None:
    workspace = Workspace.current()
    if not (workspace.root / "dvc.yaml").exists():
        raise LeaflabError("run a study in a project's folder; `leaflab init` makes one")
    file = find_study(arguments.study, workspace.root)
    study, overrides = read_study(file, arguments.settings)
    wanted = study.only(arguments.rows or list(study.rows))
    runs = plan_runs(study, overrides, read_params(), default_params())
    runs = [each for each in runs if each.row in wanted]

    outcomes, failed = [], []
    with cloned(workspace.root, file.stem) as clone:
        for number, each in enumerate(runs, 1):
            print(f"\nRun {number} of {len(runs)}: {each.row}, {each.variant}", flush=True)
            if outcome := clone.reproduce(each):
                outcomes.append(outcome)
            else:
                failed.append(f"{each.row} ({each.variant})")

    if outcomes:
        folder = workspace.root / "studies" / file.stem
        rows = ["--rows", *arguments.rows] if arguments.rows else []
        settings = [word for setting in arguments.settings for word in ("-S", setting)]
        command = shlex.join(["leaflab", "study", arguments.study, *settings, *rows])
        print(write_report(folder, study, outcomes, command, failed))
        print(f"The tables, the figures and methods.md are in {folder}.")
    if failed:
        raise LeaflabError(f"{', '.join(failed)} did not finish, for the reasons given above")
