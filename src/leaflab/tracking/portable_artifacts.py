"""An MLflow plugin: `leaflab:/runs/<run>/...` lies in mlruns/, beside the store's database.

MLflow's own file addresses are absolute, so they break when a project is moved or renamed.
MLflow loads this module while it is itself being imported, hence the late imports.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from leaflab.core.workspace import Workspace
from leaflab.tracking.store import ARTIFACT_SCHEME, DATABASE, SQLITE, artifact_path


def open_repository(
    artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
) -> Any:
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
    from mlflow.utils.uri import validate_path_is_safe
    from sqlalchemy import make_url

    validate_path_is_safe(artifact_uri.removeprefix(ARTIFACT_SCHEME))
    uri = tracking_uri or mlflow.get_tracking_uri()
    if uri.startswith(SQLITE):
        database = Path(make_url(uri).database or "").resolve()
    else:
        database = _served_database(artifact_uri)
    folder = artifact_path(artifact_uri, database)
    return LocalArtifactRepository(folder.as_uri(), tracking_uri, registry_uri)


def _served_database(artifact_uri: str) -> Path:
    """A server, such as `mlflow ui`, may be showing this very project's store."""
    from mlflow.exceptions import MlflowException

    database = Workspace.current().root / DATABASE
    if database.exists():
        with closing(sqlite3.connect(database)) as store:
            names = "select run_uuid as name from runs union select model_id from logged_models"
            query = f"select 1 from ({names}) where instr(?, name)"
            if store.execute(query, [artifact_uri]).fetchone():
                return database
    raise MlflowException(
        "the server shows a project's own store, whose files only that project's folder can "
        "reach; give a team's server a store of its own"
    )
