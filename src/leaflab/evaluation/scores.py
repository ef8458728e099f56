"""What a model answers for labelled photos, and each held-out part's figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from leaflab.core.records import PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.evaluation.metrics import (
    Calibration,
    ClassScores,
    Integers,
    accuracy_interval,
    class_metrics,
    confusion_matrix,
    grade_metrics,
)
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import Prediction
from leaflab.inference.predictor import Predictor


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
        probabilities = answer.prediction.probabilities["disease"]
        return float(probabilities.max() - probabilities[classes.index(answer.photo.disease)])

    return sorted((answer for answer in answers if not answer.correct), key=margin, reverse=True)


def likeliest_wrong_labels(answers: Iterable[Answer], classes: Sequence[str]) -> list[Answer]:
    """Mistakes on familiar photos: on a strange one, the model is the likelier to be wrong."""
    familiar = (answer for answer in answers if answer.prediction.status != "unknown")
    return surest_mistakes(familiar, classes)


HELD_OUT_PARTS = {
    "val": "Validation",
    "test": "Test",
    "field_val": "Field validation",
    "field": "Field test",
}


@dataclass(frozen=True)
class TaskScores:
    names: Sequence[str]
    confusion: Integers
    by_class: ClassScores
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
    diseases = [info.classes.index(answer.photo.disease) for answer in answers]
    tasks = {"disease": _score_task("disease", info.classes, answers, diseases)}
    tasks["disease"].figures.update(class_metrics(tasks["disease"].confusion))
    tasks["disease"].figures.update(_status_figures(answers))
    graded = [(a, a.photo.severity) for a in answers if a.photo.severity is not None]
    if graded and info.grades:
        tasks["severity"] = _score_task("severity", info.grades, *zip(*graded, strict=True))
        tasks["severity"].figures.update(grade_metrics(tasks["severity"].confusion))
    return tasks


def _score_task(
    task: str, names: Sequence[str], answers: Sequence[Answer], labels: Sequence[int]
) -> TaskScores:
    probabilities = np.stack([answer.prediction.probabilities[task] for answer in answers])
    groups = [answer.photo.group for answer in answers]
    truth, guesses = np.array(labels), probabilities.argmax(1)
    correct = truth == guesses
    confusion = confusion_matrix(truth, guesses, len(names))
    by_class = ClassScores.of(confusion)
    calibration = Calibration.of(probabilities.max(1), correct)
    low, high = accuracy_interval(correct, groups)
    figures = {
        "accuracy": float(correct.mean()),
        "accuracy_low": low,
        "accuracy_high": high,
        **by_class.macro(),
        "calibration_error": calibration.error,
        "photos": len(answers),
        "groups": len(set(groups)),
    }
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
