"""What a model answers for labelled photos, and each held-out part's figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from tqdm import tqdm

from leaflab.core.records import PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.evaluation.metrics import Calibration, Integers, accuracy_interval
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import Prediction
from leaflab.inference.predictor import Predictor
from leaflab.tasks.disease import TASK as DIAGNOSIS
from leaflab.tasks.task import UNLABELLED, Task, tasks_of

HELD_OUT_PARTS = {
    "val": "Validation",
    "test": "Test",
    "field_val": "Field validation",
    "field": "Field test",
}


@dataclass(frozen=True)
class Answer:
    photo: PlacedPhoto
    prediction: Prediction

    @property
    def correct(self) -> bool:
        return self.prediction.disease == self.photo.disease


def answer_all(
    predictor: Predictor, store: PhotoStore, photos: Sequence[PlacedPhoto]
) -> list[Answer]:
    predictions = predictor.predict_many(map(store.pixels, photos))
    progress = tqdm(predictions, "Scoring", len(photos), leave=False, disable=None, unit="photo")
    return [Answer(photo, prediction) for photo, prediction in zip(photos, progress, strict=True)]


def surest_mistakes(answers: Iterable[Answer], classes: Sequence[str]) -> list[Answer]:
    """Wrong answers, first those where the model most prefers its answer to the label."""

    def margin(answer: Answer) -> float:
        probabilities = answer.prediction.probabilities[DIAGNOSIS.name]
        return float(probabilities.max() - probabilities[classes.index(answer.photo.disease)])

    return sorted((answer for answer in answers if not answer.correct), key=margin, reverse=True)


def likeliest_wrong_labels(answers: Iterable[Answer], classes: Sequence[str]) -> list[Answer]:
    """Mistakes on familiar photos: on a strange one, the model is the likelier to be wrong."""
    familiar = (answer for answer in answers if answer.prediction.status != "unknown")
    return surest_mistakes(familiar, classes)


@dataclass(frozen=True)
class TaskScores:
    names: Sequence[str]
    confusion: Integers  # rows are labels, columns are answers
    by_class: list[tuple[str, int, float, float, float]]  # name, photos, precision, recall, F1
    calibration: Calibration
    figures: dict[str, float]  # as in results/metrics.json


Scores = dict[str, dict[str, TaskScores]]  # by part, then by task


def score_parts(answers: Sequence[Answer], info: ModelInfo) -> Scores:
    """A part without photos has no figures."""
    parts = {part: [a for a in answers if a.photo.split == part] for part in HELD_OUT_PARTS}
    return {part: _score_part(members, info) for part, members in parts.items() if members}


def summary_lines(scores: Scores, synthetic: bool) -> list[str]:
    line = "accuracy {accuracy:.1%} ({accuracy_low:.1%} to {accuracy_high:.1%}), "
    line += "macro F1 {macro_f1:.1%}, {photos} " + ("synthetic leaves" if synthetic else "photos")
    return [
        f"{part} {task}: {line.format_map(scored.figures)}"
        for part, tasks in scores.items()
        for task, scored in tasks.items()
    ]


def _score_part(answers: Sequence[Answer], info: ModelInfo) -> dict[str, TaskScores]:
    tasks = {}
    for task in (task for task in tasks_of(info) if not task.per_pixel):
        if labelled := [a for a in answers if task.target(a.photo, info) != UNLABELLED]:
            tasks[task.name] = _score_task(task, labelled, info)
    tasks[DIAGNOSIS.name].figures.update(_status_figures(answers))
    return tasks


def _score_task(task: Task, answers: Sequence[Answer], info: ModelInfo) -> TaskScores:
    names, groups = task.names(info), [answer.photo.group for answer in answers]
    truth = np.array([task.target(answer.photo, info) for answer in answers])
    probabilities = np.stack([answer.prediction.probabilities[task.name] for answer in answers])
    guesses, present = probabilities.argmax(1), np.unique(truth)
    *shares, photos = precision_recall_fscore_support(
        truth, guesses, labels=present, zero_division=0
    )
    calibration = Calibration.of(probabilities.max(1), truth == guesses)
    low, high = accuracy_interval(truth == guesses, groups)
    figures = {
        **task.figures(truth, probabilities),
        "accuracy_low": low,
        "accuracy_high": high,
        "calibration_error": calibration.error,
        "photos": len(answers),
        "groups": len(set(groups)),
    }
    confusion = confusion_matrix(truth, guesses, labels=range(len(names)))
    by_class = list(zip([names[i] for i in present], map(int, photos), *shares, strict=True))
    return TaskScores(names, confusion, by_class, calibration, figures)


def _status_figures(answers: Sequence[Answer]) -> dict[str, float]:
    statuses = np.array([answer.prediction.status for answer in answers])
    correct = np.array([answer.correct for answer in answers])
    figures = {f"{name}_share": (statuses == name).mean() for name in ("ok", "unsure", "unknown")}
    ok = statuses == "ok"
    figures["wrong_ok_share"] = (ok & ~correct).mean()
    if ok.any():
        figures["ok_accuracy"] = correct[ok].mean()
    return {name: float(value) for name, value in figures.items()}
