"""Audit, split and segment a study's photos, once for all of its rows."""

from pipeline import audit, segment, split
from pipeline.studies import StudyFolder, main


def run(study: StudyFolder) -> None:
    params = study.plan().params
    for stage in (audit, split, segment):
        stage.run(params, study.shared)


if __name__ == "__main__":
    main(run)
