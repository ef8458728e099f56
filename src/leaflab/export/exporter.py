"""From trained weights to a calibrated, checked ONNX file and its int8 copy."""

import copy
import statistics
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import onnx
import torch

from leaflab.core.devices import choose_device
from leaflab.core.errors import LeaflabError
from leaflab.core.files import atomic_path, digest_of, write_text
from leaflab.core.pixels import Pixels, to_network_input
from leaflab.core.records import Dataset, PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.export.calibration import calibrated, validate
from leaflab.export.graph import ShippedNet, save_model, trace, with_int8_weights
from leaflab.export.stage import Agreement, ExportSummary, Int8Trial, judge_int8
from leaflab.export.strangeness import Strangeness, survey
from leaflab.inference.model_info import STRANGENESS, ModelInfo
from leaflab.inference.prediction import DISEASE, decide
from leaflab.inference.predictor import Predictor
from leaflab.models.blocks.do_conv import fold_do_convs
from leaflab.models.leafnet import LeafNet, count_macs, count_parameters
from leaflab.models.registry import ModelCard

MAX_TRAINING_PHOTOS = 3000
MAX_VALIDATION_PHOTOS = 2000  # of each part
MAX_COMPARED_PHOTOS = 32
TOLERANCE = 1e-3  # in any probability, so the top class can differ only in a tie


@dataclass(frozen=True)
class Exporter:
    model: LeafNet
    card: ModelCard
    dataset: Dataset
    photos: Sequence[PlacedPhoto]
    store: PhotoStore
    device: str = "cpu"  # as train.device

    def export(self, results: Path, try_int8: bool) -> ExportSummary:
        card = self.card
        folded = copy.deepcopy(self.model)
        fold_do_convs(folded)
        held_out = random_sample(self._part("val"), MAX_VALIDATION_PHOTOS)
        # A model that learned from no field photo should decline them, not be tuned to them.
        if any(photo.field for photo in self._part("train")):
            held_out += random_sample(self._part("field_val"), MAX_VALIDATION_PHOTOS)
        graph = self._graph(folded)
        validation = validate(graph, held_out, card.labels, self._network_input)
        info = calibrated(self._uncalibrated_info(graph), validation)

        # The file gets its name only once it has passed.
        with atomic_path(results / "model.onnx") as file:
            save_model(file, graph, info)
            predictor = Predictor(file)
            compared = even_sample(held_out, MAX_COMPARED_PHOTOS)
            agreement = check_agreement(
                predictor, self.model, compared, self.store, self._network_input
            )
            size = file.stat().st_size

        small_file = results / "int8" / "model.onnx"
        small_file.unlink(missing_ok=True)
        int8 = Int8Trial(kept=False, reason="No int8 copy was tried: export.int8 is false.")
        if try_int8:
            small = with_int8_weights(graph)
            small_validation = validate(small, held_out, card.labels, self._network_input)
            small_info = calibrated(info, small_validation)
            before, after = validation.accuracy(info), small_validation.accuracy(small_info)
            lost = {task: round(100 * (before[task] - after[task]), 6) for task in before}
            int8 = judge_int8(small.ByteSize(), size, lost)
            if int8.kept:
                save_model(small_file, small, small_info)
        write_text(small_file.with_name("verdict.txt"), int8.reason + "\n")

        pixels = self.store.pixels(held_out[0])
        seconds = timeit.repeat(lambda: predictor.predict(pixels), number=1, repeat=15)
        return ExportSummary(
            parameters=count_parameters(folded),
            macs=count_macs(folded, card.height, card.width),
            bytes=size,
            latency_ms=1000 * statistics.median(seconds),
            agreement=agreement,
            int8=int8,
        )

    def _part(self, part: str) -> list[PlacedPhoto]:
        return [photo for photo in self.photos if photo.split == part]

    def _network_input(self, photo: PlacedPhoto) -> Pixels:
        return to_network_input(self.store.pixels(photo), self.card.height, self.card.width)

    def _graph(self, model: LeafNet) -> onnx.ModelProto:
        sample = even_sample(self._part("train"), MAX_TRAINING_PHOTOS)
        model.to(choose_device(self.device))
        found = survey(model, sample, self.card.labels.classes, self._network_input)
        strangeness = Strangeness(found.views, found.labels, count_parameters(model))
        net = ShippedNet(model.cpu(), strangeness, found.heat_weights)
        return trace(net, self.card.height, self.card.width)

    def _uncalibrated_info(self, graph: onnx.ModelProto) -> ModelInfo:
        card, labels = self.card, self.card.labels
        diseased = [photo for photo in self._part("train") if photo.disease not in labels.healthy]
        zero_is_possible = len(labels.grades) < 2 or any(photo.severity == 0 for photo in diseased)
        return ModelInfo(
            model=card.model,
            dataset=self.dataset.name,
            synthetic=self.dataset.synthetic,
            classes=list(labels.classes),
            healthy=list(labels.healthy),
            grades=list(labels.grades),
            lowest_diseased_grade=0 if zero_is_possible else 1,
            photo_size=card.photo_size,
            height=card.height,
            width=card.width,
            kinds=[],
            crop=self.dataset.crop,
            severity_unit=labels.severity.unit if labels.severity else "grade",
            severity_limits=list(labels.severity.limits if labels.severity else ()),
            lesions=labels.lesions,
            weights=digest_of(graph.SerializeToString()),
            learned_from=card.learned_from,
        )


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
        tasks = list(logits) if expected.disease == answer.disease else [DISEASE.name]
        for task in tasks:
            gap = float(np.abs(expected.probabilities[task] - answer.probabilities[task]).max())
            if not gap <= TOLERANCE:
                raise LeaflabError(
                    f"the ONNX export disagrees with PyTorch on {photo.path}: a {task} "
                    f"probability differs by {gap:.2g}, where {TOLERANCE} is allowed"
                )
            largest = max(largest, gap)
    return Agreement(photos=len(photos), largest_difference=largest)


def random_sample(photos: Iterable[PlacedPhoto], limit: int) -> list[PlacedPhoto]:
    """Digests are as good as a shuffle, and the same on every machine."""
    return sorted(photos, key=lambda photo: (photo.digest, photo.path))[:limit]


def even_sample(photos: list[PlacedPhoto], limit: int) -> list[PlacedPhoto]:
    """Takes turns among the classes, and lab and field, so that no rare kind is missed."""
    kinds = defaultdict(list)
    for photo in random_sample(photos, len(photos)):
        kinds[photo.disease, photo.field].append(photo)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*kinds.values()))), limit))
