"""An MLflow plugin: `leaflab:/` addresses lie in mlruns/, beside the store's database.

MLflow's own file addresses are absolute, so they break when a project is moved or renamed.
"""

from pathlib import Path
from typing import Any

from leaflab.tracking.store import ARTIFACT_SCHEME, artifact_path


def open_repository(
    artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None
) -> Any:
    # MLflow loads this module while it is itself being imported.
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
    from mlflow.utils.uri import validate_path_is_safe
    from sqlalchemy import make_url

    validate_path_is_safe(artifact_uri.removeprefix(ARTIFACT_SCHEME))
    database = Path(make_url(tracking_uri or mlflow.get_tracking_uri()).database or "").resolve()
    folder = artifact_path(artifact_uri, database)
    return LocalArtifactRepository(folder.as_uri(), tracking_uri, registry_uri)
