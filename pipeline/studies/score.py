"""Export and evaluate one row of a study, for each seed."""

import shutil

from pipeline import evaluate, export
from pipeline.studies import StudyFolder, main


def run(study: StudyFolder, row: str) -> None:
    plan = study.plan()
    for seed in plan.seeds:
        results = study.results("scored", row, seed)
        shutil.copytree(study.results("trained", row, seed), results)
        with study.row_workspace(results) as workspace:
            shutil.copy(results / "composite-summary.json", workspace.data)
            for stage in (export, evaluate):
                stage.run(plan.rows[row].params, workspace)
        (results / "weights.safetensors").unlink()


if __name__ == "__main__":
    main(run)
