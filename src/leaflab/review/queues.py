"""The photos under review, and their two queues."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from leaflab.core.names import class_key
from leaflab.review import ranking
from leaflab.review.decisions import Decision
from leaflab.review.features import Features
from leaflab.sources.corrections import Correction
from leaflab.sources.listing import Listing


@dataclass(frozen=True)
class Photo:
    digest: str
    path: str
    file: Path
    label: str  # its own, before any correction; empty where it has none
    grade: str
    leaf: str
    tested: bool  # so that no model's opinion of it may be shown


@dataclass(frozen=True)
class Card:
    """A photo's place in a queue."""

    digest: str
    guess: str = ""
    disputed: bool = False


def photos_of(
    listings: Iterable[tuple[str, Listing]], leaves: Mapping[str, str], tested: Collection[str]
) -> list[Photo]:
    """Each listing comes with what goes before its paths. `leaves` and `tested` go by digest."""
    return [
        Photo(
            photo.digest,
            prefix + photo.path,
            Path(listing.locations[photo.source], photo.path),
            photo.disease,
            "" if photo.severity is None else listing.labels.grades[photo.severity],
            leaves.get(photo.digest) or (prefix + photo.leaf if photo.leaf else photo.digest),
            photo.digest in tested or photo.given_split == "test",
        )
        for prefix, listing in listings
        for photo in (*listing.photos, *listing.unlabelled)
    ]


def one_of_each(photos: Iterable[Photo]) -> dict[str, Photo]:
    """By digest. Identical files with two labels have none, so that a person settles it."""
    chosen: dict[str, Photo] = {}
    labels: dict[str, set[str]] = {}
    for photo in sorted(photos, key=lambda photo: not photo.label):
        first = chosen.setdefault(photo.digest, photo)
        labels.setdefault(photo.digest, set()).update([class_key(photo.label)] * bool(photo.label))
        if photo.tested or len(labels[photo.digest]) > 1:
            label = first.label if len(labels[photo.digest]) == 1 else ""
            chosen[photo.digest] = replace(first, label=label, tested=first.tested or photo.tested)
    return chosen


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name with the first spelling of its class."""
    first: dict[str, str] = {}
    return {n: first.setdefault(class_key(n), n) for n in dict.fromkeys(names) if n}


def rank(
    photos: Sequence[Photo], features: Mapping[str, Features], decided: Mapping[str, Correction]
) -> dict[str, list[Card]]:
    """The queues `wrong` and `unlabelled`, of photos that nobody has decided yet.

    Test photos stay out of the first, and teach neither: relabelling those on which a model
    disagrees would raise the test figure whether or not the model was right.
    """
    labels = {}
    for photo in photos:
        correction = decided.get(photo.digest, Correction(""))
        if not (correction.exclude or photo.tested):
            labels[photo.digest] = correction.disease_over(photo.label) or ""
    labelled = [photo for photo in photos if labels.get(photo.digest)]
    unlabelled = [photo for photo in photos if labels.get(photo.digest) == ""]
    if not labels:
        return {"wrong": [], "unlabelled": []}
    rows = ranking.centred(np.stack([features[p.digest] for p in labelled + unlabelled]))
    known, new = rows[: len(labelled)], rows[len(labelled) :]
    usual = spellings(labels.values())
    classes, truth = np.unique([usual[labels[p.digest]] for p in labelled], return_inverse=True)

    wrong, to_label, new_scores = [Card(photo.digest) for photo in labelled], [], None
    if len(classes) > 1:
        leaves = [photo.leaf for photo in labelled]
        scores, new_scores = ranking.held_out_scores(known, truth, leaves, new)
        margins, guesses = ranking.margins(scores, truth), classes[scores.argmax(1)].tolist()
        wrong = [
            Card(labelled[i].digest, guesses[i], bool(margins[i] < 0)) for i in margins.argsort()
        ]
    if unlabelled:
        guesses = [""] * len(new) if new_scores is None else classes[new_scores.argmax(1)].tolist()
        order = ranking.worth_labelling(new, known, new_scores)
        to_label = [Card(unlabelled[i].digest, guesses[i]) for i in order]
    # A test photo without a label still needs one, but from a person alone.
    to_label += [Card(photo.digest) for photo in photos if photo.tested and not photo.label]
    done = {digest for digest, row in decided.items() if Decision.of(row) != Decision()}
    return {
        name: [card for card in cards if card.digest not in done]
        for name, cards in (("wrong", wrong), ("unlabelled", to_label))
    }
