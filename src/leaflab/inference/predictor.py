"""Answers for photos from an exported model: what evaluation scores and what users run."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from leaflab.core.errors import LeaflabError
from leaflab.core.pixels import Pixels, UnreadablePhoto, load_photo, to_network_input
from leaflab.core.threads import map_in_order, thread_count
from leaflab.inference.heat_map import upright_heat_map
from leaflab.inference.model_info import FAILED_GATES_KEY, HEAT_MAPS, PIXELS, ModelInfo
from leaflab.inference.prediction import DISEASE, Prediction, decide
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


Photo = str | os.PathLike[str] | bytes | Pixels


class Predictor:
    """Takes a photo as a path, as a file's bytes, or as `load_photo(file, info.photo_size)`.

    Threads may share one.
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

    def _load(self, photo: Photo) -> Pixels:
        if isinstance(photo, bytes):
            return load_photo(io.BytesIO(photo), self.info.photo_size)
        if isinstance(photo, str | os.PathLike):
            return load_photo(Path(photo), self.info.photo_size)
        return photo

    def predict(self, photo: Photo, heat_map: bool = False) -> Prediction:
        """A photo that can't be read gets the status `error`."""
        path = os.fspath(photo) if isinstance(photo, str | os.PathLike) else None
        try:
            pixels = self._load(photo)
        except UnreadablePhoto as error:
            return Prediction("error", path, error=str(error))
        outputs = self.session.run(to_network_input(pixels, self.info.height, self.info.width))
        prediction = replace(decide(outputs, self.info), path=path)
        if not heat_map:
            return prediction
        activation = outputs[HEAT_MAPS][prediction.probabilities[DISEASE.name].argmax()]
        grid = upright_heat_map(activation, pixels, self.info)
        return replace(prediction, pixels=pixels, heat_map=grid)

    def predict_many(self, photos: Iterable[Photo], heat_map: bool = False) -> Iterator[Prediction]:
        """In order, on all cores, with only a few photos in memory at a time."""
        return map_in_order(partial(self.predict, heat_map=heat_map), photos)
