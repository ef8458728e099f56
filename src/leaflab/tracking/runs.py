"""One MLflow run for each result. Every step can be repeated, so a cut-off run gets finished."""

import json
import os
import re
import subprocess
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.utils.time import get_current_time_millis

from leaflab.core.settings import Params, dotted
from leaflab.tracking.store import ARTIFACT_ROOT, Store
from leaflab.tracking.submission import Submission, key_of

FILES = ("audit.html", "composites.jpg", "metrics.json", "export.json", "split.csv")
TABLES = ("per-class.csv", "per-site.csv", "predictions.csv")
FOLDERS = ("charts", "int8")
# The training's summary has the chosen model and recipe, and gates may change after a run.
UNLOGGED = ("models.", "recipes.", "gates.")
# The experiment is named after the data, and places say nothing about a result.
UNNAMED = (
    "model",
    "dataset",
    "photos",
    "name",
    "crop",
    "other_crops",
    "mirror",
    "labels.",
    "train.launcher",
)
NAMED_CHANGES = 4


def find_or_start_run(client: MlflowClient, store: Store, submission: Submission, name: str) -> Run:
    experiment = _experiment_id(client, store, submission.name)
    if runs := client.search_runs([experiment], f"tags.result = '{submission.key}'"):
        return runs[0]
    tags = {
        "result": submission.key,
        "dataset": submission.dataset.name,
        "synthetic": str(submission.dataset.synthetic).lower(),
        "device": submission.training.device,
        "data_hash": submission.digests["data"],
        "split_hash": submission.digests["split"],
        "mlflow.source.name": "dvc.yaml",  # the UI shows the commit only beside a source
        "mlflow.source.git.commit": _git_commit(),
        "dvc_experiment": os.environ.get("DVC_EXP_NAME"),
    }
    if submission.study:
        words = submission.study.split("/", 2)
        tags |= {"study": words[0], "row": words[1]}
        name = " ".join(words)
    start = get_current_time_millis() - _duration(submission)
    return client.create_run(experiment, start, {k: v for k, v in tags.items() if v}, name)


def end_run(client: MlflowClient, run: Run, submission: Submission, failed: bool) -> None:
    end = run.info.start_time + _duration(submission)
    client.set_terminated(run.info.run_id, "FAILED" if failed else "FINISHED", end)


def run_name(params: Params, defaults: Params) -> str:
    """The model, and the settings that differ from leaflab's defaults."""
    model, usual = params["model"], dotted(defaults)
    chosen = (f"models.{model}.", f"recipes.{params['recipe']}.")
    changes = []
    for name, value in dotted(params).items():
        if own := next((prefix for prefix in chosen if name.startswith(prefix)), None):
            shown = name.rpartition(".")[2] if any(key.startswith(own) for key in usual) else ""
        else:
            shown = "" if name.startswith(UNLOGGED + UNNAMED) else name.removeprefix("train.")
        if shown and value != usual.get(name):
            changes.append(f"{shown}={value if isinstance(value, str) else json.dumps(value)}")
    if len(changes) > NAMED_CHANGES + 1:
        changes[NAMED_CHANGES:] = [f"and {len(changes) - NAMED_CHANGES} more"]
    return " ".join([model, *changes])[:200]


def log_figures(client: MlflowClient, run: Run, submission: Submission, params: Params) -> None:
    curves = [
        (name, value, int(epoch["epoch"]))
        for epoch in submission.training.history
        for name, value in epoch.items()
        if name != "epoch"
    ]
    finals = [(name, value, 0) for name, value in dotted(submission.metrics).items()]
    metrics = [
        Metric(key, float(value), run.info.start_time, step)
        for name, value, step in (*curves, *finals)
        if isinstance(value, int | float)
        and ((key := _allowed(name)) not in run.data.metrics or step)
    ]
    settings = dotted({**params, "training": submission.training.settings})
    new = [
        Param(key, str(value))
        for name, value in settings.items()
        if not name.startswith(UNLOGGED) and (key := _allowed(name)) not in run.data.params
    ]
    verdict = "; ".join(submission.failures) or "passed"
    client.log_batch(run.info.run_id, metrics, new, [RunTag("gates", verdict)])
    source = json.dumps({"uri": str(params.get("photos") or submission.dataset.name)})
    photos = Dataset(submission.dataset.name, submission.digests["data"][:8], "local", source)
    context = InputTag("mlflow.data.context", "training")
    client.log_inputs(run.info.run_id, [DatasetInput(photos, [context])])


def log_files(client: MlflowClient, run: Run, submission: Submission, results: Path) -> None:
    """All but the report, which goes last, since it tells how the registration went."""
    run_id, files = run.info.run_id, key_of(submission.digests["report"], submission.failures)
    if run.data.tags.get("files_hash") == files and client.list_artifacts(run_id):
        return
    client.set_tag(run_id, "files_hash", "")
    for name in FILES + TABLES:
        client.log_artifact(run_id, str(results / name))
    for name in FOLDERS:
        client.log_artifacts(run_id, str(results / name), name)
    client.log_artifact(run_id, str(results / "training.json"), "model")
    client.set_tag(run_id, "files_hash", files)


def _allowed(name: str) -> str:
    """A name may hold a user's word, such as a site's, and MLflow takes few signs."""
    return re.sub(r"[^\w. -]", "_", name)[:250]


def _duration(submission: Submission) -> int:
    return round(1000 * submission.training.train_seconds)


def _experiment_id(client: MlflowClient, store: Store, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = ARTIFACT_ROOT if store.database else None
        return client.create_experiment(
            name, location, tags={"mlflow.experimentKind": "custom_model_development"}
        )
    if experiment.lifecycle_stage == "deleted":  # MLflow keeps its name taken
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _git_commit() -> str:
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
