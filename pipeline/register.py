"""Log the run to MLflow, apply the gates, and register a model that passes them."""

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import Params
from leaflab.core.workspace import Workspace
from leaflab.tracking.stage import Register
from leaflab.tracking.store import Store
from leaflab.tracking.submission import Receipts, Submission
from pipeline import main

# The training's summary has the chosen model and recipe, and gates may change after a run.
UNLOGGED = ("models", "recipes", "gates")


def run(params: Params, workspace: Workspace) -> None:
    submission = Submission.load(workspace, Register.read(params).thresholds)
    store = Store.of(workspace)
    message = None
    if store.database:
        message = Receipts.of(submission, store.database, workspace.cache).standing_message()
    if message is None:
        from leaflab.tracking.registration import register  # slow: it imports MLflow

        settings = {name: value for name, value in params.items() if name not in UNLOGGED}
        message = register(submission, settings, store, workspace)
    if submission.failures:
        raise LeaflabError(f"{'; '.join(submission.failures)}; see {message}")
    print(message)


if __name__ == "__main__":
    main(run)
