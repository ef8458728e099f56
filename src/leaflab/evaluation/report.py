"""report.html: the page that a researcher sends to a colleague."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import numpy as np

from leaflab.core.lesions import lesion_overlay
from leaflab.core.pages import render_page, thumbnail
from leaflab.core.records import PlacedPhoto, in_turns
from leaflab.evaluation import verdict
from leaflab.evaluation.lesions import lesion_maps
from leaflab.evaluation.results import Results
from leaflab.evaluation.robustness import CHANGE_WORDS
from leaflab.evaluation.scores import Answer, answers_by, choices_of
from leaflab.inference.heat_map import overlay
from leaflab.inference.prediction import DISEASE

PICTURES_OF_A_KIND = 6
PICTURE_SIDE = 200


@dataclass(frozen=True)
class Picture:
    photo: PlacedPhoto
    link: str
    images: list[str]  # data URIs
    about: object  # the answer, or the drawn and measured shares


def render_report(template: str, results: Results, folder: Path, **facts: object) -> str:
    """The page that will lie in `folder`. `facts` are what only this template needs."""
    predictor, store = results.predictor, results.store

    def picture(photo: PlacedPhoto, layers: Iterable[object], about: object) -> Picture:
        images = [thumbnail(np.asarray(layer), PICTURE_SIDE) for layer in layers]
        return Picture(photo, _link(store.file(photo), folder), images, about)

    def with_heat_map(answer: Answer) -> Picture:
        pixels = store.pixels(answer.photo)
        heat_map = predictor.predict(pixels, heat_map=True).heat_map
        assert heat_map is not None
        return picture(answer.photo, [pixels, overlay(pixels, heat_map)], answer)

    def with_lesions(photo: PlacedPhoto, *shares: float) -> Picture:
        pixels, maps = store.pixels(photo), lesion_maps(photo, predictor, store, results.masks)
        return picture(photo, (lesion_overlay(pixels, m) for m in maps if m is not None), shares)

    # Not test photos, where there is a choice: a mistake on show invites a new label for it.
    pictured = results.first_of(("val", "test"), ("field_val", "field"))
    galleries = {
        part: {
            "wrong": list(map(with_heat_map, _surest_mistakes(results.parts[part], results))),
            "right": list(map(with_heat_map, _right_answers(results.parts[part]))),
        }
        for part in pictured
    }
    overlays = {
        part: [with_lesions(*pair) for pair in _worst_and_typical(results.lesions[part].shares)]
        for part in pictured
        if part in results.lesions and results.lesions[part].shares
    }
    return render_page(
        Path(__file__).with_name("templates") / template,
        results=results,
        info=predictor.info,
        scores=results.scores,
        titles=results.titles,
        shown=results.shown,
        task_names=[task.name for task in choices_of(predictor.info)],
        diagnosis={part: tasks[DISEASE.name].figures for part, tasks in results.scores.items()},
        fitness=list(verdict.fitness_sentences(results)),
        confusions=list(verdict.confusion_sentences(results)),
        change_words=CHANGE_WORDS,
        galleries=galleries,
        overlays=overlays,
        **facts,
    )


def _surest_mistakes(answers: Sequence[Answer], results: Results) -> list[Answer]:
    """First those where the model most prefers its answer to the label."""
    classes = results.predictor.info.classes

    def margin(answer: Answer) -> float:
        chances = answer.prediction.probabilities[DISEASE.name]
        return float(chances.max() - chances[classes.index(answer.photo.disease)])

    wrong = sorted((answer for answer in answers if not answer.correct), key=margin, reverse=True)
    return list(islice(_one_for_each_leaf(wrong), PICTURES_OF_A_KIND))


def _right_answers(answers: Sequence[Answer]) -> list[Answer]:
    """The classes in turn, and not picked for their confidence."""
    right = _one_for_each_leaf(answer for answer in answers if answer.correct)
    classes = answers_by(right, lambda answer: answer.photo.disease).values()
    return in_turns(classes, PICTURES_OF_A_KIND)


def _one_for_each_leaf(answers: Iterable[Answer]) -> Iterator[Answer]:
    seen = set()
    for answer in answers:
        if answer.photo.group not in seen:
            seen.add(answer.photo.group)
            yield answer


def _worst_and_typical(
    shares: list[tuple[PlacedPhoto, float, float]],
) -> list[tuple[PlacedPhoto, float, float]]:
    half = PICTURES_OF_A_KIND // 2
    return shares[:half] + shares[max(half, len(shares) // 2) :][:half]


def _link(file: Path, folder: Path) -> str:
    """Relative, so that the page still finds the photo after the project has moved."""
    if file.drive != folder.drive:
        return file.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(file, folder)).as_posix()))
