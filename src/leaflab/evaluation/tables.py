"""The evaluation's files for spreadsheets and for `dvc plots`."""

import json
from collections.abc import Sequence
from pathlib import Path

from leaflab.core.files import write_text
from leaflab.core.tables import write_csv
from leaflab.evaluation.scores import Answer, Scores
from leaflab.inference.model_info import ModelInfo
from leaflab.tasks.task import UNLABELLED, tasks_of


def write_predictions(target: Path, answers: Sequence[Answer], info: ModelInfo) -> None:
    rows = []
    for answer in answers:
        photo, said = answer.photo, answer.prediction
        row: dict[str, object] = {"path": photo.path, "split": photo.split}
        for task in (task for task in tasks_of(info) if not task.per_pixel):
            names, label = task.names(info), task.target(photo, info)
            row[task.name] = None if label == UNLABELLED else names[label]
            row[f"predicted_{task.name}"] = names[said.probabilities[task.name].argmax()]
            row |= {"confidence": round(said.confidence or 0, 4), "status": said.status}
        rows.append(row | {"digest": photo.digest, "group": photo.group})
    write_csv(target, list(rows[0]), [list(row.values()) for row in rows])


def write_per_class(target: Path, scores: Scores) -> None:
    rows = [
        (part, task, *row)
        for part, tasks in scores.items()
        for task, scored in tasks.items()
        for row in scored.by_class
    ]
    write_csv(target, ["part", "task", "class", "photos", "precision", "recall", "f1"], rows)


def write_confusion_plots(folder: Path, scores: Scores) -> None:
    """A point for each photo, as DVC's confusion template wants."""
    for part, tasks in scores.items():
        for task, scored in tasks.items():
            # DVC puts these in a script element as they are, which "</script>" would end.
            names = [name.replace("<", "＜") for name in scored.names]
            points = [
                {"label": names[row], "answer": names[column]}
                for row, column in zip(*scored.confusion.nonzero(), strict=True)
                for _ in range(scored.confusion[row, column])
            ]
            write_text(folder / f"{part}-{task}.json", json.dumps(points))
