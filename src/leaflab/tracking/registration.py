"""From an evaluated model to a run and, if it passes its gates, a registered version."""

from collections.abc import Mapping
from typing import Any

from filelock import FileLock

from leaflab.core.workspace import Workspace
from leaflab.tracking.client import connect
from leaflab.tracking.runs import MODEL_FOLDER, find_or_start_run, log_figures, log_files
from leaflab.tracking.store import Store, artifact_path
from leaflab.tracking.submission import Receipts, Submission
from leaflab.tracking.versions import find_or_add_version, settle_champion


def register(
    submission: Submission, settings: Mapping[str, Any], store: Store, workspace: Workspace
) -> str:
    """Returns a line that says what the store now holds."""
    # Two experiments at once take turns, from making the store to moving the alias.
    lock = FileLock(f"{store.database}.lock" if store.database else workspace.cache / "mlflow.lock")
    with lock, connect(store) as client:
        run = find_or_start_run(client, store, submission)
        log_figures(client, run, submission, settings)
        log_files(client, run, submission, workspace.results)
        client.set_terminated(run.info.run_id, "FAILED" if submission.failures else "FINISHED")
        message = f"MLflow run '{run.info.run_name}' of '{submission.name}'"
        if submission.dataset.synthetic:
            message += " (synthetic leaves)"
        if not submission.failures:
            version = find_or_add_version(client, run, submission)
            standing = settle_champion(client, version, submission, workspace)
            message += f" is version {version.version}; {standing}"
        if store.database:
            folder = artifact_path(run.info.artifact_uri, store.database) / MODEL_FOLDER
            Receipts.of(submission, store.database, workspace.cache).keep(
                message, store.database, folder
            )
    return message
