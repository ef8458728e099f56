"""The files of a registered model, from an address such as models:/tomato@champion."""

import importlib.util
import tempfile
from pathlib import Path

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.files import digest_of, write_bytes
from leaflab.core.workspace import Workspace
from leaflab.tracking.store import Store

MODEL_FILE = "data/model.onnx"


def model_file(address: str) -> Path:
    return _fetch(address, MODEL_FILE)


def weights_file(address: str) -> Path:
    return _fetch(address, "weights.safetensors")


def download(address: str, file: str, folder: Path) -> Path:
    """Copy one file of a version into `folder`, from the store that is connected."""
    from mlflow.store.artifact.models_artifact_repo import ModelsArtifactRepository

    return Path(ModelsArtifactRepository(address).repo.download_artifacts(file, str(folder)))


def _fetch(address: str, file: str) -> Path:
    if importlib.util.find_spec("mlflow") is None:
        raise LeaflabError(f"{address} needs MLflow: install it, or give the model's ONNX file")
    from leaflab.tracking.client import connect

    workspace = Workspace.current()
    store = Store.of(workspace)
    if store.database and not store.database.exists():
        raise LeaflabError(
            f"there is no MLflow store at {store}; run this in the project's folder, "
            "or set MLFLOW_TRACKING_URI"
        )
    with connect(store) as client, tempfile.TemporaryDirectory() as scratch:
        name = address.removeprefix("models:/").replace("@", "/").split("/")[0]
        listed = client.search_registered_models()
        names = [model.name for model in listed]
        if name not in names and not listed.token:  # a token means that there are more
            raise unknown_name("registered model", name, names)
        content = download(address, file, Path(scratch)).read_bytes()
    # By content, since an alias can move while the file is in use.
    target = workspace.cache / "registry" / f"{digest_of(content)}{Path(file).suffix}"
    if not target.exists():
        write_bytes(target, content)
    return target
