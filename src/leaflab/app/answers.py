"""What `POST /predict` says of a photo."""

import base64
import io
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from leaflab.core.lesions import LESION, lesion_overlay, resized_map
from leaflab.core.pixels import Pixels, UnreadablePhoto, load_photo
from leaflab.inference.heat_map import overlay
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import Prediction
from leaflab.inference.predictor import Predictor
from leaflab.tasks.disease import TASK as DISEASE

RUNNERS_UP = 3
_SHOWN_SIDE = 1024  # the short side of a picture that is sent back


def answer_for(
    predictor: Predictor, photo: BinaryIO, heat_map: bool, details: bool
) -> dict[str, Any]:
    """`heat_map` adds finished pictures, and `details` what the page needs to draw its own."""
    pictured = heat_map or details
    leaves = predictor.predict_leaves(photo, pictured, pictured)
    if leaves[0].error:
        raise UnreadablePhoto(leaves[0].error)
    several = leaves[0].leaf is not None
    whole = predictor.predict(photo, pictured, pictured) if several else leaves[0]
    answer = _fields(whole, predictor.info, details)
    if several:
        answer["leaves"] = [
            _fields(leaf, predictor.info, details) | {"box": leaf.box} for leaf in leaves
        ]
    if heat_map:
        try:
            shown = load_photo(photo, _SHOWN_SIDE)
        except UnreadablePhoto:  # a huge one may fit into memory only at the model's size
            shown = load_photo(photo, predictor.info.photo_size)
        answer |= _pictures(shown, whole)
    if details:
        answer["layers"] = {} if several else _layers(whole)
    return answer


def _pictures(shown: Pixels, prediction: Prediction) -> dict[str, str]:
    pictures = {"photo": Image.fromarray(shown)}
    if prediction.heat_map is not None:
        pictures["heat_map"] = overlay(shown, prediction.heat_map)
    if (found := prediction.lesion_map) is not None:
        pictures["overlay"] = lesion_overlay(shown, resized_map(found, shown.shape))
    return {name: _data_uri(picture) for name, picture in pictures.items()}


def _layers(prediction: Prediction) -> dict[str, Any]:
    grids: dict[str, Any] = {"heat": prediction.heat_map}
    if prediction.lesion_share is not None:
        grids["mask"] = prediction.lesion_map == LESION
    return {name: _grid(values) for name, values in grids.items()}


def _fields(prediction: Prediction, info: ModelInfo, details: bool) -> dict[str, Any]:
    answer = prediction.to_json(info)
    del answer["path"], answer["error"]
    chances = prediction.probabilities[DISEASE.name]
    answer["runners_up"] = [
        {"disease": info.classes[index], "confidence": float(chances[index])}
        for index in (-chances).argsort(kind="stable")[1 : 1 + RUNNERS_UP]
    ]
    if details:
        names = ("kind", "reason", "shortlist", "severity_confidence")
        answer |= {name: getattr(prediction, name) for name in names}
        answer["chances"] = chances.tolist()
    return answer


def _grid(values: NDArray[Any]) -> dict[str, Any]:
    """`values` run from 0 to 1."""
    levels = (values * 255).astype(np.uint8)
    return {"height": levels.shape[0], "width": levels.shape[1], "levels": levels.ravel().tolist()}


def _data_uri(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
