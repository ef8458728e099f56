"""How the answers hold up when the camera, light, focus, framing or compression changes."""

from collections.abc import Sequence

from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order
from leaflab.evaluation.scores import Answer, Figures, answer_figures, answers_by
from leaflab.inference.camera import CAMERA_CHANGES, CAMERA_WORDS
from leaflab.inference.predictor import Predictor

UNCHANGED = "unchanged"
CHANGE_WORDS = {UNCHANGED: "as taken", **CAMERA_WORDS}
FEWEST, MOST = 20, 100  # photos of a part
WORK = 2e10  # multiply-adds for one change to a part, so that a large network gets fewer photos
_KEPT = ("accuracy", "ok_share", "unknown_share", "photos")


def sample_size(macs: int) -> int:
    return max(FEWEST, min(MOST, round(WORK / max(1, macs))))


def robustness(
    answers: Sequence[Answer], predictor: Predictor, store: PhotoStore, size: int
) -> dict[str, Figures]:
    """By change, each on the same sample, which takes the leaves in turn."""
    by_digest = sorted(answers, key=lambda answer: answer.photo.digest)
    leaves = answers_by(by_digest, lambda answer: answer.photo.group).values()
    turns = [(turn, answer) for leaf in leaves for turn, answer in enumerate(leaf)]
    turns.sort(key=lambda entry: (entry[0], entry[1].photo.digest))

    def changed(answer: Answer) -> list[Answer]:
        pixels = store.pixels(answer.photo)
        views = (change(pixels) for change in CAMERA_CHANGES.values())
        return [answer, *(Answer(answer.photo, predictor.predict(view)) for view in views)]

    rows = map_in_order(changed, [answer for _, answer in turns[:size]])
    figures = map(answer_figures, zip(*rows, strict=True))
    return {
        change: {name: found[name] for name in _KEPT}
        for change, found in zip((UNCHANGED, *CAMERA_CHANGES), figures, strict=True)
    }
