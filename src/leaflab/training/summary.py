"""results/training.json: what a training did, for the report and MLflow."""

from typing import Any

from leaflab.data.records import Record


class TrainingSummary(Record):
    training_id: str  # the same after an interruption; names the MLflow run
    settings: dict[str, Any]  # as merged from recipe, model and run
    history: list[dict[str, float]]  # epoch, train_loss, train_accuracy, val_loss, val_accuracy...
    kept_epoch: int
    train_seconds: float
    photos_per_second: float
    device: str
    pretrained: bool
    learned_from: list[str]  # digests of the training photos, and of the teacher's
