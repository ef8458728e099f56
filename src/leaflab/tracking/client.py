"""Connecting to a store: made whole or not at all, and given up quickly where it is down."""

import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
import requests
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from sqlalchemy.exc import SQLAlchemyError

from leaflab.core.errors import LeaflabError
from leaflab.core.files import atomic_path
from leaflab.tracking.store import ARTIFACT_ROOT, SQLITE, Store, without_passwords

FIRST_ANSWER_SECONDS = 5
OUTDATED = "out-of-date database schema"
MLFLOW_SETTINGS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # its own seven wait four minutes for a dead server
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the address may hold a password
}


@contextmanager
def connect(store: Store) -> Iterator[MlflowClient]:
    """MLflow's errors within the block become one line."""
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    for name, value in MLFLOW_SETTINGS.items():
        os.environ.setdefault(name, value)
    try:
        if store.database and not store.database.exists():
            _create(store.database)
        if store.uri.startswith("http"):
            _ask_server(store)
        mlflow.set_tracking_uri(store.uri)
        yield MlflowClient()
    except (MlflowException, requests.RequestException, SQLAlchemyError) as error:
        reason = without_passwords(" ".join(str(error).split()))
        if store.database and OUTDATED in reason:
            reason = f"it has an {OUTDATED}; `leaflab upgrade` migrates it"
        raise LeaflabError(f"MLflow at {store}: {reason}") from None


def store_is_outdated(store: Store) -> bool:
    """Whether an older MLflow made it."""
    try:
        with connect(store) as client:
            client.search_experiments(max_results=1)
    except LeaflabError as error:
        if OUTDATED in str(error):
            return True
        raise
    return False


def upgrade_store(database: Path) -> None:
    """On a copy, since a database whose migrations were cut short would never open again."""
    shutil.copyfile(database, f"{database}.{time.strftime('%Y%m%d-%H%M%S')}")
    with atomic_path(database) as scratch:
        shutil.copyfile(database, scratch)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", f"{SQLITE}{scratch.as_posix()}"]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise LeaflabError(f"MLflow can't migrate {database}: {done.stderr.splitlines()[-1]}")


def _create(database: Path) -> None:
    """A database whose migrations were cut short would never open again."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with atomic_path(database) as scratch:
        SqlAlchemyStore(f"{SQLITE}{scratch.as_posix()}", ARTIFACT_ROOT).engine.dispose()


def _ask_server(store: Store) -> None:
    credentials = get_default_host_creds(store.uri)
    try:
        http_request(credentials, "/health", "GET", max_retries=0, timeout=FIRST_ANSWER_SECONDS)
    except MlflowException:
        raise LeaflabError(
            f"the MLflow server at {store} does not answer; nothing is lost, so run the same "
            "command when it is back, or without MLFLOW_TRACKING_URI"
        ) from None
