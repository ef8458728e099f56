"""Registered versions, and which of them is the champion."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from sklearn.metrics import f1_score

from leaflab.core.errors import LeaflabError
from leaflab.core.records import AuditedPhoto, Labels, PlacedPhoto, read_table
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.evaluation.scores import answer_all
from leaflab.inference.predictor import Predictor
from leaflab.tracking.registry import MODEL_FILE, download
from leaflab.tracking.runs import MODEL_FOLDER
from leaflab.tracking.submission import Submission
from leaflab.training.stage import TrainingSummary

CHAMPION = "champion"
CONTEST_TAG = "contest"


def find_or_add_version(client: MlflowClient, run: Run, submission: Submission) -> ModelVersion:
    name, weights = submission.name, submission.digests["weights"]
    for version in client.search_model_versions(f"tags.weights = '{weights}'"):
        if version.name == name:
            return version
    synthetic = submission.dataset.synthetic
    description = "Trained on synthetic leaves: not for real ones." if synthetic else None
    try:
        client.create_registered_model(name, description=description)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    tags = {"weights": weights, "synthetic": str(synthetic).lower()}
    source = f"{run.info.artifact_uri}/{MODEL_FOLDER}"
    return client.create_model_version(name, source, run.info.run_id, tags, description=description)


def settle_champion(
    client: MlflowClient, version: ModelVersion, submission: Submission, workspace: Workspace
) -> str:
    """Says where the version stands. It challenges once, so an alias moved by hand stays put."""
    holder = client.get_registered_model(version.name).aliases.get(CHAMPION)
    if holder is None or str(holder) == str(version.version):
        wins, reason = True, version.tags.get(CONTEST_TAG, "there was no champion")
    elif CONTEST_TAG in version.tags:
        return f"version {holder} is the champion"
    else:
        wins, reason = _challenge(f"models:/{version.name}/{holder}", submission, workspace)
    if wins:
        client.set_registered_model_alias(version.name, CHAMPION, version.version)
    client.set_model_version_tag(version.name, version.version, CONTEST_TAG, reason)
    return f"{'it is' if wins else f'version {holder} stays'} the champion ({reason})"


def _challenge(holder: str, submission: Submission, workspace: Workspace) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            training = TrainingSummary.load(download(holder, "training.json", Path(scratch)))
            holder_file = download(holder, MODEL_FILE, Path(scratch))
        except (MlflowException, OSError) as error:
            raise LeaflabError(
                f"the files of the champion, {holder}, can't be read; restore them, or remove its "
                f"alias in the MLflow UI ({' '.join(str(error).split())})"
            ) from None
        photos = fair_photos(
            read_table(workspace.data / "split.jsonl", PlacedPhoto),
            read_table(workspace.data / "photos.jsonl", AuditedPhoto),
            submission.training.learned_from,
            training.learned_from,
        )
        if not photos:
            return False, f"no validation photo is new to both this model and {holder}"
        labels = Labels.load(workspace.data / "labels.json")
        ours, theirs = (
            mean_macro_f1(file, photos, labels, workspace)
            for file in (workspace.results / "model.onnx", holder_file)
        )
    return ours > theirs, (
        f"macro F1 {ours:.4f} against {theirs:.4f} for {holder}, "
        f"on {len(photos)} validation photos that neither trained on"
    )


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
    truth, guesses = [label for label, _ in pairs], [answer or "" for _, answer in pairs]
    return float(f1_score(truth, guesses, labels=sorted(set(truth)), average="macro"))
