"""Comparing two models fairly, though they may have learned from other splits and classes."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from leaflab.data.records import AuditedPhoto, Labels, PlacedPhoto
from leaflab.data.store import PhotoStore
from leaflab.evaluation.answers import answer_all
from leaflab.evaluation.metrics import ClassScores, confusion_matrix
from leaflab.inference.predictor import Predictor
from leaflab.workspace import Workspace


def fair_photos(
    placed: Sequence[PlacedPhoto],
    audited: Sequence[AuditedPhoto],
    first_learned: Collection[str],
    second_learned: Collection[str],
) -> list[PlacedPhoto]:
    """Validation photos that neither model learned from, given the digests of those it did.

    A copy counts as the photo. Another shot of its leaf rules a photo out where only one model
    saw that leaf; where both did, as under `split.by: photo`, it favours neither.
    """
    first, second = (
        [photo for photo in audited if photo.digest in digests]
        for digests in (set(first_learned), set(second_learned))
    )
    copies = {photo.copy_group for photo in (*first, *second)}
    leaves = {photo.group for photo in first} ^ {photo.group for photo in second}
    return [
        photo
        for photo in placed
        if photo.split in ("val", "field_val")
        and photo.copy_group not in copies
        and photo.group not in leaves
    ]


def mean_macro_f1(
    model_file: Path, photos: Sequence[PlacedPhoto], labels: Labels, workspace: Workspace
) -> float:
    """Over the tasks that the photos have labels for."""
    predictor = Predictor(model_file)
    answers = answer_all(predictor, PhotoStore.open(workspace, predictor.info.photo_size), photos)
    grades = labels.severity.grades if labels.severity else ()
    diseases = [(answer.photo.disease, answer.prediction.disease) for answer in answers]
    severities = [
        (grades[answer.photo.severity], answer.prediction.severity)
        for answer in answers
        if answer.photo.severity is not None
    ]
    return float(np.mean([macro_f1_by_name(pairs) for pairs in (diseases, severities) if pairs]))


def macro_f1_by_name(pairs: Sequence[tuple[str, str | None]]) -> float:
    """Of (label, answer) pairs. A class or a task that the model lacks counts against it."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    truth, guesses = np.array([[names.index(name) for name in pair] for pair in pairs]).T
    return ClassScores.of(confusion_matrix(truth, guesses, len(names))).macro()["macro_f1"]
