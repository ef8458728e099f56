"""A run's model, its registered version, and the alias `champion`.

A model's files lie apart from its run, so deleting runs breaks no version. They are found by
their content, and so are never replaced by others.
"""

import shutil
import tempfile
import warnings
from importlib.metadata import version as installed
from pathlib import Path

import mlflow.pyfunc
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from leaflab.core.code import LIBRARY, code_reached
from leaflab.core.files import write_bytes
from leaflab.core.workspace import Workspace
from leaflab.inference.prediction import COLUMN_TYPES
from leaflab.tracking import pyfunc
from leaflab.tracking.contest import challenge
from leaflab.tracking.registry import MODEL_FILE, download, holds
from leaflab.tracking.submission import Submission, key_of

CHAMPION = "champion"
CONTEST_TAG = "contest"
REQUIREMENTS = ("mlflow", "numpy", "onnxruntime", "pandas", "pillow", "pi-heif")
MLFLOW_TYPES = {str: "string", float: "double", int: "long"}
SYNTHETIC = "Trained on synthetic leaves: not for real ones."


def find_or_log_model(
    client: MlflowClient, run: Run, submission: Submission, results: Path
) -> LoggedModel:
    experiment, key = (
        run.info.experiment_id,
        key_of(submission.digests["files"], submission.failures),
    )
    found = client.search_logged_models([experiment], f"tags.files = '{key}'")
    tags = {"files": key, "gates": "; ".join(submission.failures) or "passed"}
    model = (
        found[0]
        if found
        else client.create_logged_model(experiment, "model", run.info.run_id, tags)
    )
    if model.status != "READY" or not client.list_logged_model_artifacts(model.model_id, "data"):
        with tempfile.TemporaryDirectory() as scratch:
            _write_model_folder(Path(scratch, "model"), results)
            client.log_model_artifacts(model.model_id, str(Path(scratch, "model")))
        client.finalize_logged_model(model.model_id, "READY")
    outputs = client.get_run(run.info.run_id).outputs
    if not outputs or model.model_id not in [each.model_id for each in outputs.model_outputs]:
        client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, 0)])
    return model


def find_version(client: MlflowClient, submission: Submission) -> ModelVersion | None:
    for version in client.search_model_versions(f"tags.files = '{submission.digests['files']}'"):
        if version.name == submission.name and holds(_address(version), MODEL_FILE):
            return version
    return None


def add_version(
    client: MlflowClient, run: Run, model: LoggedModel, submission: Submission
) -> ModelVersion:
    name, synthetic = submission.name, submission.dataset.synthetic
    try:
        client.create_registered_model(name, description=SYNTHETIC if synthetic else None)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    tags = {name: submission.digests[name] for name in ("files", "weights")}
    tags["synthetic"] = str(synthetic).lower()
    return client.create_model_version(
        name, model.model_uri, run.info.run_id, tags, model_id=model.model_id
    )


def settle_champion(
    client: MlflowClient, version: ModelVersion, submission: Submission, workspace: Workspace
) -> str:
    """Says where the version stands. It challenges once, so an alias moved by hand stays put."""
    holder = client.get_registered_model(version.name).aliases.get(CHAMPION)
    address, earlier = f"models:/{version.name}/{holder}", version.tags.get(CONTEST_TAG)
    if str(holder) == str(version.version) and earlier:
        return f"It is the champion. {earlier}"
    if holder is None or str(holder) == str(version.version):
        wins, reason = True, "There was no champion before it."
    elif not holds(address, MODEL_FILE):
        wins, reason = True, f"The files of the last champion, version {holder}, are gone."
    elif earlier:
        return f"Version {holder} is the champion."
    else:
        with tempfile.TemporaryDirectory() as scratch:
            files = [
                download(address, name, Path(scratch)) for name in (MODEL_FILE, "training.json")
            ]
            wins, reason = challenge(f"version {holder}", *files, workspace=workspace)
    outcome = "It became the champion." if wins else f"Version {holder} stayed the champion."
    if wins:
        client.set_registered_model_alias(version.name, CHAMPION, version.version)
    words = [outcome, reason, *[SYNTHETIC] * submission.dataset.synthetic]
    if not version.description:  # a user may have written one
        client.update_model_version(version.name, version.version, " ".join(words))
    client.set_model_version_tag(version.name, version.version, CONTEST_TAG, reason)
    return f"{'It is the champion.' if wins else f'Version {holder} is the champion.'} {reason}"


def _address(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


def _write_model_folder(folder: Path, results: Path) -> None:
    """It carries the predictor's code, so that a host without leaflab can serve it."""
    model_file = results / "model.onnx"
    answers = [
        ColSpec(MLFLOW_TYPES[COLUMN_TYPES[name]], name, required=name == "status")
        for name in pyfunc.PhotoModel(model_file).columns
    ]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")
        code, library = Path(scratch, "leaflab"), LIBRARY.resolve()
        for file in (library / "__init__.py", *code_reached(Path(pyfunc.__file__))):
            if file.is_relative_to(library):
                write_bytes(code / file.relative_to(library), file.read_bytes())
        mlflow.pyfunc.save_model(
            folder,
            loader_module=pyfunc.__name__,
            data_path=str(model_file),
            code_paths=[str(code)],
            signature=ModelSignature(Schema([ColSpec("binary", pyfunc.PHOTO)]), Schema([*answers])),
            # Left to infer these, MLflow would load the model again in another process.
            pip_requirements=[f"{name}=={installed(name)}" for name in REQUIREMENTS],
        )
    for name in ("weights.safetensors", "training.json"):
        shutil.copyfile(results / name, folder / name)
    shutil.copytree(results / "int8", folder / "int8")
