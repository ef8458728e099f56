"""Temperatures and thresholds, chosen on validation photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from numpy.typing import NDArray

from leaflab.core.pixels import Pixels
from leaflab.core.records import Labels, PlacedPhoto
from leaflab.core.threads import map_in_order
from leaflab.inference.model_info import STRANGENESS, Kind, ModelInfo
from leaflab.inference.prediction import DISEASE, decide
from leaflab.inference.predictor import Session
from leaflab.tasks.task import UNLABELLED, Floats, softmax, tasks_of

TEMPERATURES = np.geomspace(0.1, 10, 201)
WANTED_ACCURACY, WANTED_FIELD_ACCURACY = 0.98, 0.85  # of the answers that are `ok`
# Bounds that keep a small or a lucky validation part from choosing an extreme.
CONFIDENCES = np.arange(80, 96) / 100
MIN_STRANGENESS = 2.0
KNOWN_SHARE = 0.9


@dataclass(frozen=True)
class Validation:
    outputs: dict[str, Floats]  # the graph's, a row for each photo
    labels: dict[str, NDArray[np.int64]]  # for each task
    field: NDArray[np.bool_]  # whether the photo is of the part field_val

    def accuracy(self, info: ModelInfo) -> dict[str, float]:
        """For each task that has labels, of the answers that users would get."""
        info = replace(info, lesions=False)
        answers = [
            decide({name: rows[index] for name, rows in self.outputs.items()}, info).probabilities
            for index in range(len(self.field))
        ]
        return {
            task: float(np.equal([a[task].argmax() for a in answers], labels)[labelled].mean())
            for task, labels in self.labels.items()
            if (labelled := labels != UNLABELLED).any()
        }


def validate(
    model: onnx.ModelProto,
    photos: Sequence[PlacedPhoto],
    labels: Labels,
    network_input: Callable[[PlacedPhoto], Pixels],
) -> Validation:
    session = Session(model.SerializeToString())

    def read(photo: PlacedPhoto) -> dict[str, Floats]:
        return {name: v for name, v in session.run(network_input(photo)).items() if v.ndim < 2}

    rows = list(map_in_order(read, photos))
    tasks = [task for task in tasks_of(labels) if not task.per_pixel]
    return Validation(
        {name: np.stack([row[name] for row in rows]) for name in rows[0]},
        {task.name: np.array([task.target(photo, labels) for photo in photos]) for task in tasks},
        np.array([photo.split == "field_val" for photo in photos]),
    )


def fit_temperature(logits: Floats, labels: NDArray[np.int64]) -> float:
    logits, labels = logits[labels != UNLABELLED], labels[labels != UNLABELLED]
    right = np.arange(len(labels)), labels
    losses = [-np.log(softmax(logits / t)[right] + 1e-300).sum() for t in TEMPERATURES]
    # A pull towards 1: twenty photos without a mistake are no proof of certainty.
    return float(TEMPERATURES[np.argmin(losses + np.log(TEMPERATURES) ** 2)])


def choose_confidence(confidence: Floats, right: NDArray[np.bool_], wanted: float) -> float:
    """The lowest threshold above which the `wanted` share of the answers is right."""
    for threshold in CONFIDENCES:
        answered = right[confidence >= threshold]
        if answered.sum() >= wanted * len(answered):
            break
    return float(threshold)


def calibrated(info: ModelInfo, validation: Validation) -> ModelInfo:
    """The thresholds serve lab and field photos each, however few of one kind there are."""
    outputs, labels, field = validation.outputs, validation.labels, validation.field
    temperatures = {task: fit_temperature(outputs[task], labels[task]) for task in labels}
    probabilities = softmax(outputs[DISEASE.name] / temperatures[DISEASE.name])
    confidence, right = probabilities.max(1), probabilities.argmax(1) == labels[DISEASE.name]
    strangeness = outputs[STRANGENESS]
    both = ((~field, WANTED_ACCURACY), (field, WANTED_FIELD_ACCURACY))
    parts = [(part, wanted) for part, wanted in both if part.any()]
    limits = [np.quantile(strangeness[part], KNOWN_SHARE, method="higher") for part, _ in parts]
    unknown_above = max(MIN_STRANGENESS, *map(float, limits))
    known = strangeness <= unknown_above
    unsure_below = max(
        choose_confidence(confidence[part & known], right[part & known], wanted)
        for part, wanted in parts
    )
    return replace(info, kinds=[Kind("any", temperatures, unsure_below, unknown_above)])
