"""One MLflow run for each training. Every step can be repeated, so a cut-off run gets finished."""

import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.utils.time import get_current_time_millis

from leaflab.core.files import digest_of, write_bytes
from leaflab.tracking import pyfunc
from leaflab.tracking.stage import dotted
from leaflab.tracking.store import ARTIFACT_ROOT, Store
from leaflab.tracking.submission import Submission

MODEL_FOLDER = "model"
FILES = (
    "report.html",
    "audit.html",
    "composites.jpg",
    "metrics.json",
    "export.json",
    "split.csv",
    "per-class.csv",
    "predictions.csv",
)
FOLDERS = ("charts", "int8")


def find_or_start_run(client: MlflowClient, store: Store, submission: Submission) -> Run:
    experiment = _experiment_id(client, store, submission.name)
    # A GPU can reach other weights from the same settings, which makes another training.
    key = digest_of(f"{submission.training.training_id} {submission.digests['weights']}".encode())
    if runs := client.search_runs([experiment], f"tags.training = '{key}'"):
        return runs[0]
    tags = {
        "training": key,
        "dataset": submission.dataset.name,
        "synthetic": str(submission.dataset.synthetic).lower(),
        "device": submission.training.device,
        "data_hash": submission.digests["data"],
        "split_hash": submission.digests["split"],
        "mlflow.source.name": "dvc.yaml",  # the UI shows the commit only beside a source
        "mlflow.source.git.commit": _git_commit(),
        "dvc_experiment": os.environ.get("DVC_EXP_NAME"),
    }
    tags = {name: value for name, value in tags.items() if value}
    return client.create_run(experiment, tags=tags, run_name=tags.get("dvc_experiment"))


def log_figures(
    client: MlflowClient, run: Run, submission: Submission, settings: Mapping[str, Any]
) -> None:
    curves = [
        (name, value, int(epoch["epoch"]))
        for epoch in submission.training.history
        for name, value in epoch.items()
        if name != "epoch"
    ]
    # A repeated metric is stored once, but a changed one must be the newest.
    now = get_current_time_millis()
    finals = dotted(submission.metrics).items()
    metrics = [
        *(Metric(name, value, run.info.start_time, step) for name, value, step in curves),
        *(Metric(k, float(v), now, 0) for k, v in finals if run.data.metrics.get(k) != v),
    ]
    settings = dotted({**settings, "training": submission.training.settings})
    params = [Param(k, str(v)) for k, v in settings.items() if k not in run.data.params]
    verdict = "; ".join(submission.failures) or "passed"
    client.log_batch(run.info.run_id, metrics, params, [RunTag("gates", verdict)])


def log_files(client: MlflowClient, run: Run, submission: Submission, results: Path) -> None:
    run_id = run.info.run_id
    files_hash = digest_of(f"{submission.digests['onnx']} {submission.digests['report']}".encode())
    if run.data.tags.get("files_hash") == files_hash and client.list_artifacts(
        run_id, MODEL_FOLDER
    ):
        return
    client.set_tag(run_id, "files_hash", "")
    for name in FILES:
        client.log_artifact(run_id, str(results / name))
    for name in FOLDERS:
        client.log_artifacts(run_id, str(results / name), name)
    with tempfile.TemporaryDirectory() as scratch:
        write_model_folder(Path(scratch, MODEL_FOLDER), results)
        client.log_artifacts(run_id, scratch)
    client.set_tag(run_id, "files_hash", files_hash)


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


REQUIREMENTS = ("mlflow", "numpy", "onnxruntime", "pandas", "pillow", "pillow-heif")
PACKAGE = Path(__file__).parents[1]
PREDICTION_CODE = ("__init__.py", "core/*.py", "inference/*.py", "tasks/*.py", "tracking/pyfunc.py")


def write_model_folder(folder: Path, results: Path) -> None:
    """It carries the predictor's code, so that a host without leaflab can serve it."""
    model_file = results / "model.onnx"
    answers = [
        ColSpec("double" if name == "confidence" else "string", name, required=name == "status")
        for name in pyfunc.PhotoModel(model_file).columns
    ]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")
        code = Path(scratch, PACKAGE.name)
        for file in (file for pattern in PREDICTION_CODE for file in PACKAGE.glob(pattern)):
            write_bytes(code / file.relative_to(PACKAGE), file.read_bytes())
        mlflow.pyfunc.save_model(
            folder,
            loader_module=pyfunc.__name__,
            data_path=str(model_file),
            code_paths=[str(code)],
            signature=ModelSignature(Schema([ColSpec("binary", pyfunc.PHOTO)]), Schema([*answers])),
            # Left to infer these, MLflow would load the model again in another process.
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        )
    for name in ("weights.safetensors", "training.json"):
        shutil.copyfile(results / name, folder / name)
