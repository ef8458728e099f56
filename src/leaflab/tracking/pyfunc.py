"""The registered model: leaflab's predictor behind MLflow's Python function interface."""

from pathlib import Path

import pandas

from leaflab.inference.prediction import columns
from leaflab.inference.predictor import Predictor

PHOTO = "photo"


class PhotoModel:
    def __init__(self, model_file: Path) -> None:
        self.predictor = Predictor(model_file)
        self.columns = [name for name in columns(self.predictor.info) if name != "path"]

    def predict(self, photos: pandas.DataFrame) -> pandas.DataFrame:
        """Takes files' bytes and never paths, which would let a client read the server's files."""
        predictions = self.predictor.predict_many(bytes(photo) for photo in photos[PHOTO])
        rows = [prediction.to_row(self.predictor.info) for prediction in predictions]
        return pandas.DataFrame(rows, photos.index, self.columns, dtype=object)


def _load_pyfunc(path: str) -> PhotoModel:
    """MLflow calls this by name."""
    return PhotoModel(Path(path))
