"""Train one row of a study, once for each seed."""

import shutil

from leaflab.core.settings import merged
from pipeline import composite, train
from pipeline.studies import StudyFolder, main


def run(study: StudyFolder, row: str) -> None:
    plan = study.plan()
    for seed in plan.seeds:
        params = merged(plan.rows[row].params, {"train": {"seed": seed}})
        with study.row_workspace(study.results("trained", row, seed)) as workspace:
            composite.run(params, workspace)
            shutil.copy(workspace.data / "composite-summary.json", workspace.results)
            train.run(params, workspace)


if __name__ == "__main__":
    main(run)
