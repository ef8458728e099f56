"""results/report.html: the page that a researcher sends to a colleague."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from leaflab.core.pages import render_page, thumbnail
from leaflab.core.store import PhotoStore
from leaflab.evaluation.scores import (
    HELD_OUT_PARTS,
    Answer,
    likeliest_wrong_labels,
    surest_mistakes,
)
from leaflab.inference.heat_map import overlay
from leaflab.inference.predictor import Predictor
from leaflab.tasks.task import tasks_of

PICTURES_OF_A_KIND = 6
SUSPECT_LABELS = 12
PICTURE_SIDE = 155


@dataclass(frozen=True)
class Picture:
    answer: Answer
    images: list[str]  # data URIs: the photo, then its heat map where it has one


def render_report(
    answers: Sequence[Answer], predictor: Predictor, store: PhotoStore, facts: Mapping[str, object]
) -> str:
    """`facts` are the template's scores, charts and summaries of the stages."""

    def picture(answer: Answer, with_heat_map: bool = True) -> Picture:
        layers = [store.pixels(answer.photo)]
        heat_map = predictor.predict(layers[0], heat_map=True).heat_map if with_heat_map else None
        if heat_map is not None:
            layers.append(np.asarray(overlay(layers[0], heat_map)))
        return Picture(answer, [thumbnail(layer, PICTURE_SIDE) for layer in layers])

    classes = predictor.info.classes
    parts = {part: [a for a in answers if a.photo.split == part] for part in HELD_OUT_PARTS}
    shown = [
        test if parts[test] else validation
        for validation, test in (("val", "test"), ("field_val", "field"))
    ]
    galleries = {
        part: {
            "right": [picture(answer) for answer in _right_answers(parts[part], classes)],
            "wrong": list(map(picture, surest_mistakes(parts[part], classes)[:PICTURES_OF_A_KIND])),
        }
        for part in shown
        if parts[part]
    }
    suspects = likeliest_wrong_labels(answers, classes)[:SUSPECT_LABELS]
    return render_page(
        Path(__file__).with_name("templates") / "report.html",
        **facts,
        info=predictor.info,
        task_names=[task.name for task in tasks_of(predictor.info) if not task.per_pixel],
        titles=_part_titles(parts, any(answer.photo.field for answer in answers)),
        galleries=galleries,
        suspects=[picture(answer, with_heat_map=False) for answer in suspects],
    )


def _right_answers(answers: Sequence[Answer], classes: Sequence[str]) -> list[Answer]:
    """The classes in turn, and not picked for their confidence."""
    by_class = ([a for a in answers if a.correct and a.photo.disease == name] for name in classes)
    return list(islice(filter(None, chain(*zip_longest(*by_class))), PICTURES_OF_A_KIND))


def _part_titles(parts: Mapping[str, Sequence[Answer]], tells_field: bool) -> dict[str, str]:
    titles = dict(HELD_OUT_PARTS)
    for part in ("val", "test") if tells_field else ():
        from_field = {answer.photo.field for answer in parts[part]}
        if len(from_field) == 1:
            titles[part] += " (field photos)" if from_field.pop() else " (lab)"
    return titles
