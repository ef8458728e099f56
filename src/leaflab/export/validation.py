"""What a graph says about the validation photos, beside the right answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray

from leaflab.data.records import PlacedPhoto
from leaflab.imaging.decode import Pixels
from leaflab.inference.model_info import HEAT_MAPS, ModelInfo
from leaflab.inference.prediction import Floats, decide
from leaflab.inference.session import Session
from leaflab.inference.threads import map_in_order

UNLABELLED = -1


@dataclass(frozen=True)
class Validation:
    outputs: dict[str, Floats]  # the graph's, a row for each photo
    labels: dict[str, NDArray[np.int64]]  # for each task
    field: NDArray[np.bool_]  # whether the photo is of the part field_val

    def accuracy(self, info: ModelInfo) -> dict[str, float]:
        """For each task that has labels, of the answers that users would get."""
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
    classes: Sequence[str],
    network_input: Callable[[PlacedPhoto], Pixels],
) -> Validation:
    session = Session(model.SerializeToString())

    def read(photo: PlacedPhoto) -> dict[str, Floats]:
        outputs = session.run(network_input(photo))
        del outputs[HEAT_MAPS]
        return outputs

    rows = list(map_in_order(read, photos))
    labels = {
        "disease": [classes.index(photo.disease) for photo in photos],
        "severity": [UNLABELLED if photo.severity is None else photo.severity for photo in photos],
    }
    return Validation(
        {name: np.stack([row[name] for row in rows]) for name in rows[0]},
        {task: np.array(values) for task, values in labels.items() if task in rows[0]},
        np.array([photo.split == "field_val" for photo in photos]),
    )
