"""Answers for photos from an exported model: what evaluation scores and what users run."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from leaflab.errors import LeaflabError
from leaflab.imaging.decode import Pixels, UnreadablePhoto, load_photo
from leaflab.imaging.network_input import to_network_input
from leaflab.inference.heat_map import upright_heat_map
from leaflab.inference.model_info import HEAT_MAPS, ModelInfo
from leaflab.inference.prediction import Prediction, decide
from leaflab.inference.session import Session
from leaflab.inference.threads import map_in_order

Photo = str | os.PathLike[str] | bytes | Pixels


class Predictor:
    """Takes a photo as a path, as a file's bytes, or as `load_photo(file, info.photo_size)`.

    Threads may share one.
    """

    def __init__(self, model_file: str | os.PathLike[str]) -> None:
        file = Path(model_file)
        if not file.is_file():
            raise LeaflabError(f"there is no model file at {file}")
        try:
            self._session = Session(file)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            reason = " ".join(str(error).split())
            raise LeaflabError(f"{file} is not a whole ONNX model ({reason})") from None
        self.info = ModelInfo.from_metadata(self._session.metadata, file)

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
        outputs = self._session.run(to_network_input(pixels, self.info.height, self.info.width))
        prediction = replace(decide(outputs, self.info), path=path)
        if not heat_map:
            return prediction
        activation = outputs[HEAT_MAPS][prediction.probabilities["disease"].argmax()]
        grid = upright_heat_map(activation, pixels, self.info)
        return replace(prediction, pixels=pixels, heat_map=grid)

    def predict_many(self, photos: Iterable[Photo], heat_map: bool = False) -> Iterator[Prediction]:
        """In order, on all cores, with only a few photos in memory at a time."""
        return map_in_order(partial(self.predict, heat_map=heat_map), photos)
