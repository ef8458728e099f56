"""Work out a study's settings, list its photos, and note what each of its stages depends on."""

import json

from leaflab.core.files import write_text
from leaflab.core.settings import read_params
from leaflab.studies.inputs import StageInputs
from leaflab.studies.plan import StudySettings, plan_study
from pipeline import fetch, teacher
from pipeline.studies import HERE, PROJECT, StudyFolder, main


def run(study: StudyFolder) -> None:
    settings = StudySettings.read(read_params(HERE / "params.yaml"))
    plan = plan_study(study.name, settings, read_params(PROJECT / "params.yaml"))
    for stage in (fetch, teacher):
        stage.run(plan.params, study.shared)
    plan.save(study.path / "plan.json")

    inputs = StageInputs(read_params(PROJECT / "dvc.yaml")["stages"], study.shared)
    files = {"prepare": inputs.of(["audit", "split", "segment"], plan.params)}
    for name, row in plan.rows.items():
        files[f"train/{name}"] = inputs.of(["composite", "train"], row.params)
        files[f"train/{name}"]["seeds"] = plan.seeds
        files[f"score/{name}"] = inputs.of(["export", "evaluate"], row.params)
    for name, content in files.items():
        text = json.dumps(content, indent=2, sort_keys=True)
        write_text(study.path / "inputs" / f"{name}.json", text + "\n")


if __name__ == "__main__":
    main(run)
