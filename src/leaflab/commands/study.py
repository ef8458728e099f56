"""`leaflab study`: each row and seed through the pipeline, then tables from their MLflow runs."""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlflow import MlflowClient

from leaflab.commands.init import ORIGIN
from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.settings import read_params
from leaflab.core.workspace import Workspace
from leaflab.studies.experiments import cloned
from leaflab.studies.plan import MAIN_TABLE, Row, find_study, plan_runs, read_study
from leaflab.studies.table import Result, write_plot, write_table
from leaflab.tracking.client import connect
from leaflab.tracking.store import Store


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
    for name in sorted(set(arguments.rows or ()) - study.rows.keys()):
        raise unknown_name("row", name, study.rows)
    runs = plan_runs(study, overrides, read_params(), read_params(ORIGIN / "params.yaml"))
    runs = [each for each in runs if each.row in (arguments.rows or study.rows)]

    finished: dict[str, list[str]] = {}
    failed = []
    with cloned(workspace.root, file.stem) as clone:
        for number, each in enumerate(runs, 1):
            print(f"\nRun {number} of {len(runs)}: {each.row}, {each.variant}", flush=True)
            if run_id := clone.reproduce(each):
                finished.setdefault(each.row, []).append(run_id)
            else:
                failed.append(f"{each.row} ({each.variant})")

    with connect(Store.of(workspace)) as client:
        results = [_result(client, name, study.rows[name], ids) for name, ids in finished.items()]
    folder = workspace.root / "studies" / file.stem
    caption = ", ".join([study.title, *arguments.settings])
    for table in dict.fromkeys(table for name in finished for table in study.rows[name].tables):
        shown = [result for result in results if table in study.rows[result.name].tables]
        print("\n" + write_table(folder / table, caption, shown))
        if table == MAIN_TABLE:
            write_plot(folder / "accuracy-against-cost.svg", caption, shown)
    if failed:
        raise LeaflabError(f"{', '.join(failed)} did not finish, for the reasons given above")
    print(f"The tables and figures are in {folder}.")


def _result(client: MlflowClient, name: str, row: Row, run_ids: Sequence[str]) -> Result:
    def read(run_id: str, artifact: str) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            return json.loads(
                Path(client.download_artifacts(run_id, artifact, scratch)).read_bytes()
            )

    pretrained = read(run_ids[0], "model/training.json")["pretrained"]
    return Result(name, row.published, pretrained, [read(each, "metrics.json") for each in run_ids])
