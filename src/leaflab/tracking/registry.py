"""The files of a registered model, from an address such as models:/tomato@champion."""

import importlib.util
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.files import digest_of, write_bytes
from leaflab.core.workspace import Workspace
from leaflab.tracking.store import Store

MODEL_FILE = "data/model.onnx"
INT8_FILE = "int8/model.onnx"


def model_file(address: str) -> Path:
    return _fetch(address, MODEL_FILE)


def weights_file(address: str) -> Path:
    return _fetch(address, "weights.safetensors")


def int8_file(address: str) -> Path | None:
    """The version's smaller copy, where export kept one."""
    with _connected(address):
        kept = holds(address, INT8_FILE)
    return _fetch(address, INT8_FILE) if kept else None


def holds(address: str, file: str) -> bool:
    """`mlflow gc` removes files and leaves the versions that name them."""
    listed = _files_of(address).list_artifacts(PurePosixPath(file).parent.name)
    return file in [found.path for found in listed]


def download(address: str, file: str, folder: Path) -> Path:
    """Copy one file of a version into `folder`, from the store that is connected."""
    return Path(_files_of(address).download_artifacts(file, str(folder)))


def _files_of(address: str) -> Any:
    from mlflow.store.artifact.models_artifact_repo import ModelsArtifactRepository

    return ModelsArtifactRepository(address).repo


@contextmanager
def _connected(address: str) -> Iterator[None]:
    if importlib.util.find_spec("mlflow") is None:
        raise LeaflabError(f"{address} needs MLflow: install it, or give the model's ONNX file")
    from leaflab.tracking.client import connect

    store = Store.of(Workspace.current())
    if store.database and not store.database.exists():
        raise LeaflabError(
            f"there is no MLflow store at {store}; run this in the project's folder, "
            "or set MLFLOW_TRACKING_URI"
        )
    with connect(store) as client:
        name = address.removeprefix("models:/").replace("@", "/").split("/")[0]
        listed = client.search_registered_models()
        names = [model.name for model in listed]
        if name not in names and not listed.token:  # a token means that there are more
            raise unknown_name("registered model", name, names)
        yield


def _fetch(address: str, file: str) -> Path:
    with _connected(address), tempfile.TemporaryDirectory() as scratch:
        if not holds(address, MODEL_FILE):
            raise LeaflabError(f"the files of {address} are gone; `dvc repro` registers a model")
        content = download(address, file, Path(scratch)).read_bytes()
    # By content, since an alias can move while the file is in use.
    cache = Workspace.current().cache
    target = cache / "registry" / f"{digest_of(content)}{Path(file).suffix}"
    if not target.exists() or target.read_bytes() != content:
        write_bytes(target, content)
    return target
