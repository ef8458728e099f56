"""The evaluation's files for spreadsheets and for `dvc plots`."""

import json
from collections.abc import Sequence
from pathlib import Path

from leaflab.core.files import write_text
from leaflab.core.tables import write_csv
from leaflab.evaluation.scores import Answer, Scores


def write_predictions(target: Path, answers: Sequence[Answer], grades: Sequence[str]) -> None:
    header = ["path", "split", "disease", "predicted_disease", "confidence", "status"]
    rows = []
    for answer in answers:
        photo, said = answer.photo, answer.prediction
        confidence = round(said.confidence or 0, 4)
        row = [photo.path, photo.split, photo.disease, said.disease, confidence, said.status]
        if grades:
            row += [None if photo.severity is None else grades[photo.severity], said.severity]
        rows.append(row)
    write_csv(target, header + ["severity", "predicted_severity"] * bool(grades), rows)


def write_per_class(target: Path, scores: Scores) -> None:
    rows = [
        (part, task, name, int(by.photos[i]), by.precision[i], by.recall[i], by.f1[i])
        for part, tasks in scores.items()
        for task, scored in tasks.items()
        for by in [scored.by_class]
        for i, name in enumerate(scored.names)
        if by.photos[i]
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
