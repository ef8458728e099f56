"""The exported file against PyTorch, and its int8 copy against the file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from leaflab.core.errors import LeaflabError
from leaflab.core.pixels import Pixels, UnreadablePhoto, load_photo
from leaflab.core.records import PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order
from leaflab.export.calibration import Validation
from leaflab.export.graph import tempered
from leaflab.export.stage import Agreement
from leaflab.inference.model_info import KIND, STRANGENESS, Kind, ModelInfo
from leaflab.inference.prediction import decide
from leaflab.inference.predictor import Predictor, Session
from leaflab.models.leafnet import LeafNet
from leaflab.tasks.task import UNLABELLED, Floats, softmax, tasks_of

TOLERANCE = 1e-3  # in any probability, so the top class can differ only in a tie
ANY_PHOTOS, ROUND = 24, 16  # the int8 copy sees these first, then close calls a round at a time


class _Change(NamedTuple):
    """What rounding the weights does to one photo's answer."""

    lead: float
    strangeness: float
    lost: dict[str, float]


def check_agreement(
    predictor: Predictor,
    model: LeafNet,
    photos: Sequence[PlacedPhoto],
    store: PhotoStore,
    network_input: Callable[[PlacedPhoto], Pixels],
) -> Agreement:
    """The predictor starts from the files, as users do; PyTorch from what training reads."""
    largest = 0.0
    for photo in photos:
        try:
            shipped = predictor.outputs(load_photo(store.file(photo), store.photo_size))
        except UnreadablePhoto as error:
            raise LeaflabError(f"{store.file(photo)} can no longer be read: {error}") from None
        with torch.inference_mode():
            logits = model(torch.tensor(network_input(photo)[np.newaxis]))
        temperatures = predictor.info.kinds[shipped[KIND].argmax()].temperatures
        for task, values in tempered(logits, torch.tensor([shipped[STRANGENESS]])).items():
            pair = values[0].numpy().T, shipped[task].T
            expected, found = (softmax(each / temperatures.get(task, 1)) for each in pair)
            gap = float(np.abs(expected - found).max())
            if not gap <= TOLERANCE:
                raise LeaflabError(
                    f"the ONNX export disagrees with PyTorch on {photo.path}: a {task} "
                    f"probability differs by {gap:.2g}, where {TOLERANCE} is allowed"
                )
            largest = max(largest, gap)
    return Agreement(photos=len(photos), largest_difference=largest)


def compare_int8(
    sessions: tuple[Session, Session],
    info: ModelInfo,
    validation: Validation,
    network_input: Callable[[int], Pixels],
) -> tuple[dict[str, float], ModelInfo]:
    """The points of accuracy that the second session loses in each task, and its thresholds.

    Rounding can change only a close call. So the photos go in that order, until the lead of the
    best answer is larger than any change to a lead so far. A harmful copy sees them all.
    """
    labels = validation.labels
    leads = np.min([_lead(logits) for logits in validation.logits.values()], 0)
    maps = [task.name for task in tasks_of(info) if task.per_pixel]

    def compare(index: int) -> _Change:
        pixels = network_input(index)
        full, small = (session.run(pixels) for session in sessions)
        before, after = (decide(outputs, info).probabilities for outputs in (full, small))
        lost = {
            task: float(before[task].argmax() == truth[index])
            - float(after[task].argmax() == truth[index])
            for task, truth in labels.items()
        }
        # Every pixel of a map that changes counts as lost.
        lost |= {task: np.mean(full[task].argmax(0) != small[task].argmax(0)) for task in maps}
        lead = max(float(np.ptp(small[task] - full[task])) for task in labels)
        return _Change(lead, float(small[STRANGENESS] - full[STRANGENESS]), lost)

    changes = list(map_in_order(compare, range(min(ANY_PHOTOS, len(leads)))))
    shift = float(np.median([change.strangeness for change in changes]))
    rest = ANY_PHOTOS + leads[ANY_PHOTOS:].argsort(kind="stable")
    for start in range(0, len(rest), ROUND):
        if leads[rest[start]] > np.max([change.lead for change in changes]):
            break
        changes += map_in_order(compare, rest[start : start + ROUND])

    counts = {task: max(1, int((truth != UNLABELLED).sum())) for task, truth in labels.items()}
    points = {
        task: round(100 * sum(change.lost[task] for change in changes) / count, 6)
        for task, count in (counts | dict.fromkeys(maps, len(changes))).items()
    }
    return points, replace(info, kinds=[_shifted(kind, shift) for kind in info.kinds])


def _shifted(kind: Kind, shift: float) -> Kind:
    unsure_above = None if kind.unsure_above is None else kind.unsure_above + shift
    return replace(kind, unknown_above=kind.unknown_above + shift, unsure_above=unsure_above)


def _lead(logits: Floats) -> Floats:
    """Of the best over the second best; a task with one name has no close call."""
    ordered = np.sort(np.pad(logits, ((0, 0), (1, 0)), constant_values=-np.inf))
    lead: Floats = ordered[:, -1] - ordered[:, -2]
    return lead
