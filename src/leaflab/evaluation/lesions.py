"""Measured lesions against drawn ones. Every photo with a mask counts, whatever its status."""

from collections.abc import Sequence
from dataclasses import dataclass

from leaflab.core.lesion_scores import Overlap, lesion_metrics, overlap, shares
from leaflab.core.lesion_store import LesionStore
from leaflab.core.lesions import LesionMap, share_of
from leaflab.core.records import PlacedPhoto
from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order
from leaflab.evaluation.scores import Answer, Figures
from leaflab.inference.predictor import Predictor


@dataclass(frozen=True)
class LesionScores:
    figures: Figures
    shares: list[tuple[PlacedPhoto, float, float]]  # drawn and measured, the largest error first


def lesion_maps(
    photo: PlacedPhoto, predictor: Predictor, store: PhotoStore, masks: LesionStore
) -> tuple[LesionMap | None, LesionMap]:
    """As drawn, if it was, and as found."""
    found = predictor.predict(store.pixels(photo), lesion_map=True).lesion_map
    assert found is not None
    return masks.map(photo, found.shape), found


def score_lesions(
    answers: Sequence[Answer], predictor: Predictor, store: PhotoStore, masks: LesionStore
) -> LesionScores:
    def compare(photo: PlacedPhoto) -> tuple[PlacedPhoto, Overlap | None, float]:
        drawn, found = lesion_maps(photo, predictor, store, masks)
        return photo, None if drawn is None else overlap(drawn, found), share_of(found)

    healthy = predictor.info.healthy
    photos = [a.photo for a in answers if a.photo.lesions or a.photo.disease in healthy]
    compared = list(map_in_order(compare, photos))
    masked = [(photo, counts) for photo, counts, _ in compared if counts is not None]
    figures = lesion_metrics(
        [counts for _, counts in masked],
        [share for photo, _, share in compared if photo.disease in healthy],
    )
    pairs = [(photo, *shares(counts)) for photo, counts in masked]
    pairs.sort(key=lambda pair: -abs(pair[1] - pair[2]))
    return LesionScores(figures | {"photos": len(masked)} if figures else {}, pairs)
