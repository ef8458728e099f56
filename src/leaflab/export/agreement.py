"""The check that the exported file says what the trained network says."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from leaflab.data.records import PlacedPhoto
from leaflab.data.store import PhotoStore
from leaflab.errors import LeaflabError
from leaflab.export.summary import Agreement
from leaflab.imaging.decode import Pixels
from leaflab.inference.model_info import STRANGENESS
from leaflab.inference.prediction import decide
from leaflab.inference.predictor import Predictor
from leaflab.models.leafnet import LeafNet

TOLERANCE = 1e-3  # in any probability, so the top class can differ only in a tie


def check_agreement(
    predictor: Predictor,
    model: LeafNet,
    photos: Sequence[PlacedPhoto],
    store: PhotoStore,
    network_input: Callable[[PlacedPhoto], Pixels],
) -> Agreement:
    """The predictor starts from the files, as users do; PyTorch from what training reads."""
    largest = 0.0
    for photo, answer in zip(photos, predictor.predict_many(map(store.file, photos)), strict=True):
        if answer.error:
            raise LeaflabError(f"{store.file(photo)} can no longer be read: {answer.error}")
        with torch.inference_mode():
            logits = model(torch.tensor(network_input(photo)[np.newaxis]))
        outputs = {task: values[0].numpy() for task, values in logits.items()}
        expected = decide({**outputs, STRANGENESS: np.array(answer.strangeness)}, predictor.info)
        # After a tie between healthy and a disease, the grades on offer differ.
        tasks = predictor.info.tasks if expected.disease == answer.disease else ["disease"]
        for task in tasks:
            gap = float(np.abs(expected.probabilities[task] - answer.probabilities[task]).max())
            if not gap <= TOLERANCE:
                raise LeaflabError(
                    f"the ONNX export disagrees with PyTorch on {photo.path}: a {task} "
                    f"probability differs by {gap:.2g}, where {TOLERANCE} is allowed"
                )
            largest = max(largest, gap)
    return Agreement(photos=len(photos), largest_difference=largest)
