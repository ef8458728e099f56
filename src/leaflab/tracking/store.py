"""Where runs and models are kept. Imports no MLflow, which takes over a second."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from leaflab.core.workspace import Workspace

SQLITE = "sqlite:///"
DATABASE = "mlflow.db"
ARTIFACT_SCHEME = "leaflab:/"  # resolved by portable_artifacts.py
ARTIFACT_ROOT = f"{ARTIFACT_SCHEME}runs"


@dataclass(frozen=True)
class Store:
    uri: str
    database: Path | None  # None for a server

    @classmethod
    def of(cls, workspace: Workspace) -> Store:
        """By default what a bare `mlflow ui` finds in the real project."""
        uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}{DATABASE}"
        if not uri.startswith(SQLITE):
            return cls(uri, None)
        database = workspace.resolve(uri.removeprefix(SQLITE))
        return cls(f"{SQLITE}{database.as_posix()}", database)

    def __str__(self) -> str:
        """For messages, so without a password."""
        return str(self.database or without_passwords(self.uri))


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def artifact_path(artifact_uri: str, database: Path) -> Path:
    return database.parent / "mlruns" / artifact_uri.removeprefix(ARTIFACT_SCHEME)
