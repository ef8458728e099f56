"""Answers for photos from an exported model: what evaluation scores and what users run."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnxruntime

from leaflab.core.errors import LeaflabError
from leaflab.core.lesions import GROUND, leaf_window, measure, upright_map
from leaflab.core.pixels import Pixels, UnreadablePhoto, load_photo, to_network_input
from leaflab.core.threads import map_in_order, thread_count
from leaflab.inference.heat_map import upright_heat_map
from leaflab.inference.leaves import separate
from leaflab.inference.model_info import FAILED_GATES_KEY, HEAT_MAPS, PIXELS, STRANGENESS, ModelInfo
from leaflab.inference.prediction import DISEASE, LESIONS, Prediction, decide
from leaflab.tasks.task import Floats


class Session:
    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # faults arrive as exceptions
        options.intra_op_num_threads = thread_count()
        # Threads that spin while they wait take the cores from those that decode photos.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._names = [output.name for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, network_input: Pixels) -> dict[str, Floats]:
        """The outputs for one photo. On a CPU, a photo on each core is quicker than a batch."""
        outputs = self._session.run(self._names, {PIXELS: network_input[np.newaxis]})
        return {name: output[0] for name, output in zip(self._names, outputs, strict=True)}


Photo = str | os.PathLike[str] | bytes | BinaryIO | Pixels


class Predictor:
    """Takes a photo as a path, as a file's bytes, as an open file, or as decoded pixels.

    Pixels are those of `load_photo(file, info.photo_size)`. Threads may share one.
    """

    def __init__(self, model_file: str | os.PathLike[str]) -> None:
        self.file = file = Path(model_file)
        if not file.is_file():
            raise LeaflabError(f"there is no model file at {file}")
        try:
            self.session = Session(file)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            reason = " ".join(str(error).split())
            raise LeaflabError(f"{file} is not a whole ONNX model ({reason})") from None
        self.info = ModelInfo.from_metadata(self.session.metadata, file)
        self.failed_gates = self.session.metadata.get(FAILED_GATES_KEY, "").splitlines()

    def _load(self, photo: Photo, short_side: int) -> Pixels:
        if isinstance(photo, bytes):
            return load_photo(io.BytesIO(photo), short_side)
        if isinstance(photo, str | os.PathLike):
            return load_photo(Path(photo), short_side)
        return photo if isinstance(photo, np.ndarray) else load_photo(photo, short_side)

    def outputs(self, pixels: Pixels) -> dict[str, Floats]:
        """The graph's, for these pixels as they are."""
        return self.session.run(to_network_input(pixels, self.info.height, self.info.width))

    def _answer(
        self, pixels: Pixels, heat_map: bool, lesion_map: bool, cut_off: bool = False
    ) -> Prediction:
        whole = self.outputs(pixels)
        closer = self._closer_look(pixels, whole) if self.info.lesions and not cut_off else None
        outputs, window = closer or (whole, np.s_[:, :])
        answer = decide(outputs, self.info, cut_off)
        if heat_map:
            activation = whole[HEAT_MAPS][answer.probabilities[DISEASE.name].argmax()]
            grid = upright_heat_map(activation, pixels, self.info)
            answer = replace(answer, pixels=pixels, heat_map=grid)
        if lesion_map and self.info.lesions:
            found = np.full(pixels.shape[:2], GROUND, np.uint8)
            found[window] = upright_map(outputs[LESIONS.name], pixels[window])
            answer = replace(answer, pixels=pixels, lesion_map=found)
        return answer

    def _closer_look(
        self, pixels: Pixels, whole: dict[str, Floats]
    ) -> tuple[dict[str, Floats], tuple[slice, slice]] | None:
        """A crop shows the lesions larger. It counts if it is more like the training photos."""
        if measure(whole[LESIONS.name]).fault:
            return None
        if not (window := leaf_window(whole[LESIONS.name], pixels)):
            return None
        outputs = self.outputs(pixels[window])
        familiar = outputs[STRANGENESS] <= whole[STRANGENESS]
        return (outputs, window) if familiar and not measure(outputs[LESIONS.name]).fault else None

    def predict(self, photo: Photo, heat_map: bool = False, lesion_map: bool = False) -> Prediction:
        """One answer for the whole photo. One that can't be read gets the status `error`."""
        return self.predict_leaves(photo, heat_map, lesion_map, split=False)[0]

    def predict_leaves(
        self,
        photo: Photo,
        heat_map: bool = False,
        lesion_map: bool = False,
        split: bool | None = None,
    ) -> list[Prediction]:
        """An answer for each leaf where several lie apart on a plain ground, and else one.

        Unless `split` says otherwise, a version 1 file, whose rows name no leaf, gives one.
        """
        path = os.fspath(photo) if isinstance(photo, str | os.PathLike) else None
        info, leaves = self.info, []
        try:
            pixels = self._load(photo, info.photo_size)
            if info.format_version > 1 if split is None else split:
                leaves = separate(pixels, partial(self._load, photo), info.height, info.width)
        except UnreadablePhoto as error:
            return [Prediction("error", path, error=str(error))]
        answers = [
            replace(
                self._answer(leaf.pixels, heat_map, lesion_map, leaf.cut_off),
                path=path,
                leaf=number,
                box=leaf.box,
            )
            for number, leaf in enumerate(leaves, 1)
        ]
        if any(answer.reason != "no_leaf" for answer in answers):
            return answers
        return [replace(self._answer(pixels, heat_map, lesion_map), path=path)]

    def predict_many(
        self, photos: Iterable[Photo], heat_map: bool = False, lesion_map: bool = False
    ) -> Iterator[Prediction]:
        """In order, on all cores, with only a few photos in memory at a time."""
        return map_in_order(partial(self.predict, heat_map=heat_map, lesion_map=lesion_map), photos)
