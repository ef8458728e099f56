"""From an evaluated model to a run and, if it passes its gates, a registered version."""

import time

from filelock import FileLock

from leaflab.core.settings import Params
from leaflab.core.workspace import Workspace
from leaflab.tracking import runs, versions
from leaflab.tracking.client import connect
from leaflab.tracking.marks import mark_report
from leaflab.tracking.registry import MODEL_FILE
from leaflab.tracking.store import Store, artifact_path
from leaflab.tracking.submission import Receipt, Submission


def register(
    submission: Submission, params: Params, defaults: Params, store: Store, workspace: Workspace
) -> Receipt:
    # Two experiments at once take turns, from making the store to moving the alias.
    lock = FileLock(f"{store.database}.lock" if store.database else workspace.cache / "mlflow.lock")
    with lock, connect(store) as client:
        run = runs.find_or_start_run(client, store, submission, runs.run_name(params, defaults))
        runs.log_figures(client, run, submission, params)
        runs.log_files(client, run, submission, workspace.results)
        model = versions.find_or_log_model(client, run, submission, workspace.results)
        version = versions.find_version(client, submission)
        failed = bool(submission.failures) and not (submission.study or version)
        runs.end_run(client, run, submission, failed)
        day = time.strftime("%Y-%m-%d", time.localtime(run.info.start_time / 1000))
        standing = f"It is the MLflow run '{run.info.run_name}' of {day}"
        if submission.dataset.synthetic:
            standing += " (synthetic leaves)"
        if submission.study or submission.failures:
            standing += f", and earlier became version {version.version}." if version else "."
        else:
            version = version or versions.add_version(client, run, model, submission)
            standing += f", and version {version.version} of '{submission.name}'. "
            standing += versions.settle_champion(client, version, submission, workspace)
        mark_report(workspace, submission.failures, standing)
        client.log_artifact(run.info.run_id, str(workspace.results / "report.html"))
        receipt = Receipt(run_id=run.info.run_id, standing=standing)
        if store.database:
            files = (f"{model.artifact_location}/{MODEL_FILE}", run.info.artifact_uri)
            paths = (artifact_path(uri, store.database) for uri in files)
            receipt.keep(submission, store.database, workspace.cache, *paths)
    return receipt
