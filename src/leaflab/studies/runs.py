"""Finding a run in MLflow, and reading its files."""

import csv
import io
import tempfile
from pathlib import Path

from mlflow import MlflowClient

from leaflab.core.errors import LeaflabError
from leaflab.core.tables import unguard_cell


def find_run(client: MlflowClient, typed: str) -> str:
    """The id of the run with this name, DVC experiment or id, or of a models:/ address."""
    if typed.startswith("models:/"):
        name, at, alias = typed.removeprefix("models:/").partition("@")
        if at:
            return str(client.get_model_version_by_alias(name, alias).run_id)
        return str(client.get_model_version(*name.partition("/")[::2]).run_id)
    found, token = [], None
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    while token != "":
        page = client.search_runs(experiments, page_token=token)
        found += [
            run.info.run_id
            for run in page
            if typed in (run.info.run_name, run.data.tags.get("dvc_experiment"))
            or (len(typed) >= 6 and run.info.run_id.startswith(typed))
        ]
        token = page.token or ""
    if len(found) > 1:
        raise LeaflabError(
            f"{len(found)} runs are called '{typed}'; choose from: {', '.join(found)}"
        )
    if not found:
        raise LeaflabError(f"'{typed}' is no file, and no run has it as its name or id")
    return str(found[0])


def read_file(client: MlflowClient, run_id: str, name: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        return Path(client.download_artifacts(run_id, name, scratch)).read_text("utf-8-sig")


def read_answers(client: MlflowClient, run_id: str) -> list[dict[str, str]]:
    """The rows of predictions.csv, with each photo's leaf, which older runs have in split.csv."""
    answers, placed = (
        list(csv.DictReader(io.StringIO(read_file(client, run_id, name))))
        for name in ("predictions.csv", "split.csv")
    )
    leaves = {photo["path"]: photo["group"] for photo in placed}
    rows = ({"group": leaves[answer["path"]], **answer} for answer in answers)
    return [{column: unguard_cell(cell) for column, cell in row.items()} for row in rows]
