"""From trained weights to a calibrated, checked ONNX file and its int8 copy."""

import copy
import statistics
import timeit
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from leaflab.core.devices import choose_device
from leaflab.core.files import atomic_path, digest_of, write_text
from leaflab.core.pixels import Pixels, UnreadablePhoto, to_network_input
from leaflab.core.records import Dataset, PhotoFile, PlacedPhoto, random_sample
from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order
from leaflab.export.calibration import Validation, calibrate
from leaflab.export.checks import check_agreement, compare_int8
from leaflab.export.graph import ShippedNet, save_model, tempered, trace, with_int8_weights
from leaflab.export.stage import ExportSummary, Int8Trial, judge_int8
from leaflab.export.strangeness import Strangeness
from leaflab.export.survey import (
    Survey,
    even_sample,
    kinds_of,
    quick_copy,
    retaken,
    survey,
)
from leaflab.inference.model_info import Kind, ModelInfo
from leaflab.inference.predictor import Predictor, Session
from leaflab.models.blocks.do_conv import fold_do_convs
from leaflab.models.leafnet import LeafNet, count_macs, count_parameters
from leaflab.models.registry import ModelCard
from leaflab.tasks.disease import TASK as DISEASE

TRAINING_PHOTOS, PHOTOS_OF_A_CLASS = 720, 24  # surveyed: more gained nothing; a class gets its own
MAX_RETAKES = 4  # of each photo of a class that has too few
MAX_VALIDATION_PHOTOS = 1000  # of each part
MAX_COMPARED_PHOTOS = 16
FEWEST_OTHERS = 10


@dataclass(frozen=True)
class Exporter:
    model: LeafNet
    card: ModelCard
    dataset: Dataset
    photos: Sequence[PlacedPhoto]
    store: PhotoStore
    device: str = "cpu"  # as train.device
    other_crops: Sequence[PhotoFile] = ()

    def export(self, results: Path, try_int8: bool) -> ExportSummary:
        card, folded = self.card, copy.deepcopy(self.model)
        fold_do_convs(folded)
        held_out = random_sample(self._part("val"), MAX_VALIDATION_PHOTOS)
        # A model that learned from no field photo should decline them, not be tuned to them.
        if any(photo.field for photo in self._part("train")):
            held_out += random_sample(self._part("field_val"), MAX_VALIDATION_PHOTOS)
        net, kinds, validation = self._fit(folded, held_out)
        graph = trace(net, card.height, card.width)
        info = self._info(graph, kinds)

        # The file gets its name only once it has passed.
        with atomic_path(results / "model.onnx") as file:
            save_model(file, graph, info)
            predictor = Predictor(file)
            compared = even_sample(held_out, MAX_COMPARED_PHOTOS)
            agreement = check_agreement(predictor, self.model, compared, self.store, self._input)
            size = file.stat().st_size

        small_file = results / "int8" / "model.onnx"
        small_file.unlink(missing_ok=True)
        int8 = Int8Trial(kept=False, reason="No int8 copy was tried: export.int8 is false.")
        if try_int8:
            small = with_int8_weights(graph)
            sessions = predictor.session, Session(small.SerializeToString())
            lost, small_info = compare_int8(
                sessions, info, validation, lambda index: self._input(held_out[index])
            )
            int8 = judge_int8(small.ByteSize(), size, lost)
            if int8.kept:
                save_model(small_file, small, small_info)
        write_text(small_file.with_name("verdict.txt"), int8.reason + "\n")

        pixels = self.store.pixels(held_out[0])
        seconds = timeit.repeat(lambda: predictor.predict(pixels), number=1, repeat=9)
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

    def _input(self, photo: PhotoFile, retake: int | None = None) -> Pixels:
        pixels = self.store.pixels(photo)
        pixels = pixels if retake is None else retaken(pixels, retake)
        return to_network_input(pixels, self.card.height, self.card.width)

    def _survey(self, model: LeafNet, shots: Sequence[tuple[PlacedPhoto, int | None]]) -> Survey:
        diseases = [DISEASE.target(photo, self.card.labels) for photo, _ in shots]
        return survey(model, lambda index: self._input(*shots[index]), diseases)

    def _survey_other_crops(self, model: LeafNet) -> Survey | None:
        """Retaken as often as the training photos, so that a retake is no sign of the crop."""
        photos = list(compress(self.other_crops, map_in_order(self._readable, self.other_crops)))
        if len(photos) < FEWEST_OTHERS:
            return None
        return survey(model, lambda n: self._input(photos[n], _retake(n)), [0] * len(photos))

    def _readable(self, photo: PhotoFile) -> bool:
        try:
            self.store.pixels(photo)
        except UnreadablePhoto as error:
            print(f"{self.store.file(photo)}, of another crop, is passed over: {error}")
            return False
        return True

    def _training_shots(self) -> list[tuple[PlacedPhoto, int | None]]:
        """Photos, each as it is or with the seed of a retake."""
        limit = max(TRAINING_PHOTOS, PHOTOS_OF_A_CLASS * len(self.card.labels.classes))
        sample = random_sample(even_sample(self._part("train"), limit))
        counts = Counter(photo.disease for photo in sample)
        takes = {name: min(-(-PHOTOS_OF_A_CLASS // n), MAX_RETAKES) for name, n in counts.items()}
        photos = [photo for photo in sample for _ in range(takes[photo.disease])]
        return [(photo, _retake(index)) for index, photo in enumerate(photos)]

    def _fit(
        self, model: LeafNet, held_out: Sequence[PlacedPhoto]
    ) -> tuple[ShippedNet, list[Kind], Validation]:
        training, shots = self._part("train"), self._training_shots()
        kind_of = dict(zip(training, kinds_of(training), strict=True))
        names = sorted({kind_of[photo] for photo, _ in shots}, reverse=True)
        kinds = torch.tensor([names.index(kind_of[photo]) for photo, _ in shots])
        quick = quick_copy(model, choose_device(self.device))
        found = self._survey(quick, shots)
        diseases = _numbered([photo.disease for photo, _ in shots])
        leaves = _numbered([photo.group for photo, _ in shots])
        others = self._survey_other_crops(quick)
        strangeness = Strangeness(found, diseases, kinds, leaves, count_parameters(model), others)

        seen = self._survey(quick, [(photo, None) for photo in held_out])
        scores, nearness, _ = strangeness(seen.views, seen.cues)
        tasks = [task for task in model.tasks if not task.per_pixel]
        validation = Validation(
            {task: logits.numpy() for task, logits in tempered(seen.logits, scores).items()},
            {t.name: np.array([t.target(p, self.card.labels) for p in held_out]) for t in tasks},
            scores.numpy(),
            np.array([photo.group for photo in held_out]),
        )
        # By the kind that the graph sees, as it will be when the model is used.
        judged = nearness.argmax(1).numpy()
        calibrated = [
            calibrate(name, validation.part(judged == n), strangeness.held_out[kinds == n].numpy())
            for n, name in enumerate(names)
        ]
        strangeness.unknown_above = torch.tensor([kind.unknown_above for kind in calibrated])
        return ShippedNet(model, strangeness, found.heat_weights), calibrated, validation

    def _info(self, graph: onnx.ModelProto, kinds: list[Kind]) -> ModelInfo:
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
            kinds=kinds,
            crop=self.dataset.crop,
            severity_unit=labels.severity.unit if labels.severity else "grade",
            severity_limits=list(labels.severity.limits if labels.severity else ()),
            lesions=labels.lesions,
            weights=digest_of(graph.SerializeToString()),
            learned_from=card.learned_from,
        )


def _retake(index: int) -> int | None:
    return index if index % 3 else None


def _numbered(names: Sequence[str]) -> Tensor:
    return torch.from_numpy(np.unique(names, return_inverse=True)[1])
