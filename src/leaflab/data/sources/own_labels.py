"""From labels as the user wrote them to classes and grades."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from leaflab.data.records import Labels
from leaflab.data.sources.severity import read_severity
from leaflab.data.sources.spelling import folded, usual_spellings
from leaflab.errors import LeaflabError, unknown_name
from leaflab.settings.labels import LabelSettings

_HEALTHY = re.compile(r"\b(healthy|saine?|san[oa]|saudável|gesund|sehat)\b|健康|^normal$|^正常")
_NEGATED = re.compile(r"\b(not|non|no|un|nicht|tidak|não)\b|[不非亚]")


class Labelled(NamedTuple):
    path: str
    place: str  # where its labels stand, for messages
    disease: str
    severity: str = ""
    leaf: str | None = None
    split: Literal["train", "val", "test"] | None = None
    field: bool = False


def settle_labels(
    photos: Sequence[Labelled], settings: LabelSettings
) -> tuple[Labels, list[tuple[str, int | None]]]:
    """What a model can answer, and each photo's class and grade."""
    names = usual_spellings(photo.disease for photo in photos)
    for written, name in sorted(names.items()):
        if written.strip() != name:
            print(f"reading the class '{written}' as '{name}'")
    classes = tuple(sorted(set(names.values())))
    healthy = _healthy_classes(classes, settings.healthy)

    grading = read_severity(
        {photo.severity: photo.place for photo in reversed(photos)},
        {photo.severity for photo in photos if names[photo.disease] in healthy},
        {photo.severity for photo in photos if names[photo.disease] not in healthy},
        settings.severity,
    )
    scale, grades = grading or (None, {})
    answers = []
    for photo in photos:
        name, grade = names[photo.disease], grades.get(photo.severity)
        if name in healthy and grade:
            raise LeaflabError(
                f"{photo.place}: a '{name}' leaf can't have severity '{photo.severity}'; mend the "
                "label, or list the healthy classes in labels.healthy"
            )
        answers.append((name, 0 if scale and name in healthy else grade))
    return Labels(classes=classes, healthy=healthy, severity=scale), answers


def _healthy_classes(classes: Sequence[str], declared: Sequence[str] | None) -> tuple[str, ...]:
    if declared is None:
        return tuple(
            name
            for name in classes
            if _HEALTHY.search(folded(name)) and not _NEGATED.search(folded(name))
        )
    for name in declared:
        if folded(name) not in map(folded, classes):
            raise unknown_name("class in labels.healthy", name, classes)
    return tuple(name for name in classes if folded(name) in map(folded, declared))
