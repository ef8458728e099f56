"""Apply the gates, log the run to MLflow, and register a model that passes them."""

from leaflab.core.errors import LeaflabError
from leaflab.core.files import write_text
from leaflab.core.settings import Params
from leaflab.core.workspace import Workspace
from leaflab.tracking.marks import mark_report
from leaflab.tracking.stage import Register
from leaflab.tracking.store import Store
from leaflab.tracking.submission import Receipt, Submission
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    workspace.hand_out_split()  # DVC may have taken the split from its cache
    submission = Submission.judge(workspace, Register.read(params).thresholds)
    store = Store.of(workspace)
    receipt = store.database and Receipt.find(submission, store.database, workspace.cache)
    mark_report(workspace, submission.failures, receipt.standing if receipt else "")
    if not receipt:
        from leaflab.projects.template import default_params
        from leaflab.tracking.registration import register  # slow: it imports MLflow

        params = {**params, "model": submission.training.settings.get("model", params["model"])}
        receipt = register(submission, params, default_params(), store, workspace)
    write_text(workspace.data / "mlflow-run.txt", receipt.run_id)
    if not submission.failures:
        print(f"The model passed its gates. {receipt.standing}")
        return
    message = f"the model failed its gates: {'; '.join(submission.failures)}. {receipt.standing}"
    if not submission.study:
        raise LeaflabError(message)
    print(f"A weak row is a result too: {message}")


if __name__ == "__main__":
    main(run)
