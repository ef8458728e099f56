"""Connecting to a store: made whole or not at all, and given up quickly where it is down."""

import logging
import os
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
        raise LeaflabError(f"MLflow at {store}: {reason}") from None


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
