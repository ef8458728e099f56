"""What a model answers for labelled photos, and each held-out part's figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from tqdm import tqdm

from leaflab.core.records import PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order
from leaflab.evaluation.metrics import Calibration, Integers, accuracy_interval
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import ALL_REASONS, DISEASE, Prediction
from leaflab.inference.predictor import Predictor
from leaflab.tasks.task import UNLABELLED, Floats, Task, tasks_of

HELD_OUT_PARTS = {
    "val": "Validation",
    "test": "Test",
    "field_val": "Field validation",
    "field": "Field test",
}

Figures = dict[str, float]  # as in metrics.json


@dataclass(frozen=True)
class Answer:
    photo: PlacedPhoto
    prediction: Prediction

    @property
    def correct(self) -> bool:
        return self.prediction.disease == self.photo.disease


@dataclass(frozen=True)
class TaskScores:
    names: Sequence[str]
    confusion: Integers  # rows are labels, columns are answers
    by_class: list[tuple[str, int, float, float, float]]  # name, photos, precision, recall, F1
    calibration: Calibration
    figures: Figures

    def mistakes(self) -> list[tuple[str, str, int]]:
        """Label, answer and number of photos, the commonest first."""
        pairs = [(row, column) for row, column in np.argwhere(self.confusion) if row != column]
        pairs.sort(key=lambda pair: -self.confusion[pair])
        return [(self.names[r], self.names[c], int(self.confusion[r, c])) for r, c in pairs]


Scores = dict[str, dict[str, TaskScores]]  # by part, then by task


def answer_all(
    predictor: Predictor, store: PhotoStore, photos: Sequence[PlacedPhoto]
) -> list[Answer]:
    answers = map_in_order(lambda p: Answer(p, predictor.predict(store.pixels(p))), photos)
    return list(tqdm(answers, "Scoring", len(photos), leave=False, disable=None, unit="photo"))


def answers_by(answers: Iterable[Answer], key: Callable[[Answer], str]) -> dict[str, list[Answer]]:
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer)].append(answer)
    return dict(sorted(groups.items()))


def by_part(answers: Iterable[Answer]) -> dict[str, list[Answer]]:
    """The held-out parts that have photos, in their order."""
    parts = answers_by(answers, lambda answer: answer.photo.split)
    return {part: parts[part] for part in HELD_OUT_PARTS if part in parts}


def choices_of(info: ModelInfo) -> list[Task]:
    """The tasks that choose one name for a photo."""
    return [task for task in tasks_of(info) if not task.per_pixel]


def label_of(answer: Answer, task: Task, info: Any) -> int:
    """An index into the task's names, or UNLABELLED. A model's record serves as the labels."""
    return int(task.target(answer.photo, info))


def score_part(answers: Sequence[Answer], info: ModelInfo) -> dict[str, TaskScores]:
    tasks = {}
    for task in choices_of(info):
        if labelled := [a for a in answers if label_of(a, task, info) != UNLABELLED]:
            tasks[task.name] = _score_task(task, labelled, info)
    tasks[DISEASE.name].figures.update(answer_figures(answers))
    return tasks


def answer_figures(answers: Sequence[Answer]) -> Figures:
    """How often the diagnosis is right, given, doubted or declined, and why."""
    said = [answer.prediction for answer in answers]
    correct, statuses = np.array([a.correct for a in answers]), np.array([p.status for p in said])
    ok = statuses == "ok"
    figures = {f"{name}_share": (statuses == name).mean() for name in ("ok", "unsure", "unknown")}
    figures |= {"accuracy": correct.mean(), "wrong_ok_share": (ok & ~correct).mean()}
    if ok.any():
        figures["ok_accuracy"] = correct[ok].mean()
    if all(p.shortlist for p in said):  # older model files give neither shortlists nor reasons
        listed = [answer.photo.disease in answer.prediction.shortlist for answer in answers]
        figures["shortlist_coverage"] = np.mean(listed)
        figures["shortlist_length"] = np.mean([len(p.shortlist) for p in said])
        reasons = [p.reason for p in said if p.status == "unknown"]
        figures |= {f"{name}_share": reasons.count(name) / len(said) for name in ALL_REASONS}
    return {name: float(value) for name, value in figures.items()} | {"photos": len(answers)}


def site_figures(answers: Sequence[Answer]) -> dict[str, Figures]:
    sites = answers_by((a for a in answers if a.photo.site), lambda a: str(a.photo.site))
    return {
        site: answer_figures(members) | _interval([a.correct for a in members], members)
        for site, members in sites.items()
    }


def _score_task(task: Task, answers: Sequence[Answer], info: ModelInfo) -> TaskScores:
    names = task.names(info)
    truth = np.array([label_of(answer, task, info) for answer in answers])
    probabilities = np.stack([answer.prediction.probabilities[task.name] for answer in answers])
    guesses, present = probabilities.argmax(1), np.unique(truth)

    def figures_of(chances: Floats) -> Figures:
        correct = chances.argmax(1) == truth
        return task.figures(truth.tolist(), list(chances)) | _interval(correct.tolist(), answers)

    calibration = Calibration.of(probabilities.max(1), truth == guesses)
    figures = figures_of(probabilities) | {
        "calibration_error": calibration.error,
        "photos": len(answers),
        "groups": len({answer.photo.group for answer in answers}),
    }
    if task is not DISEASE:  # the diagnosis may overrule it, where a paper's heads are independent
        heads = np.eye(len(names))[[a.prediction.head_answers[task.name] for a in answers]]
        figures |= {f"head_{name}": value for name, value in figures_of(heads).items()}
    *shares, photos = precision_recall_fscore_support(
        truth, guesses, labels=present, average=None, zero_division=0
    )
    by_class = list(zip([names[i] for i in present], map(int, photos), *shares, strict=True))
    confusion = confusion_matrix(truth, guesses, labels=range(len(names)))
    return TaskScores(names, confusion, by_class, calibration, figures)


def _interval(correct: Sequence[bool], answers: Sequence[Answer]) -> Figures:
    low, high = accuracy_interval(np.array(correct), [answer.photo.group for answer in answers])
    return {"accuracy_low": low, "accuracy_high": high}
