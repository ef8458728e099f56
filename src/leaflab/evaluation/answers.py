"""What a model answers for labelled photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tqdm import tqdm

from leaflab.data.records import PlacedPhoto
from leaflab.data.store import PhotoStore
from leaflab.inference.prediction import Prediction
from leaflab.inference.predictor import Predictor


@dataclass(frozen=True)
class Answer:
    photo: PlacedPhoto
    prediction: Prediction

    @property
    def correct(self) -> bool:
        return self.prediction.disease == self.photo.disease


def answer_all(
    predictor: Predictor, store: PhotoStore, photos: Sequence[PlacedPhoto]
) -> list[Answer]:
    predictions = predictor.predict_many(map(store.pixels, photos))
    progress = tqdm(predictions, "Scoring", len(photos), leave=False, disable=None, unit="photo")
    return [Answer(photo, prediction) for photo, prediction in zip(photos, progress, strict=True)]


def surest_mistakes(answers: Iterable[Answer], classes: Sequence[str]) -> list[Answer]:
    """Wrong answers, first those where the model most prefers its answer to the label."""

    def margin(answer: Answer) -> float:
        probabilities = answer.prediction.probabilities["disease"]
        return float(probabilities.max() - probabilities[classes.index(answer.photo.disease)])

    return sorted((answer for answer in answers if not answer.correct), key=margin, reverse=True)


def likeliest_wrong_labels(answers: Iterable[Answer], classes: Sequence[str]) -> list[Answer]:
    """Mistakes on familiar photos: on a strange one, the model is the likelier to be wrong."""
    familiar = (answer for answer in answers if answer.prediction.status != "unknown")
    return surest_mistakes(familiar, classes)
