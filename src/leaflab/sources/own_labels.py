"""From labels as the user wrote them, in folder names or a table, to classes and grades."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.names import PART_NAMES, folded, usual_spellings
from leaflab.core.records import Labels, LeftOut
from leaflab.sources.severity import looks_like_severity, read_severity
from leaflab.sources.stage import LabelSettings, SeveritySettings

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


_folded = cache(folded)


def label_by_folders(
    paths: Sequence[str], severity: SeveritySettings, zipped: bool
) -> tuple[list[Labelled], list[LeftOut]]:
    folders = {path: path.split("/")[:-1] for path in paths}
    depth = _wrapper_depth(list(folders.values()), zipped)
    ready_made = any(
        PART_NAMES.get(_folded(name)) == "train"
        for names in folders.values()
        for name in names[depth : depth + 1]
    )
    labelled, left_out = [], []
    for path, names in folders.items():
        outer, inner = names[depth : depth + 2], names[depth + 2 :]
        parts = [PART_NAMES[_folded(name)] for name in outer if _folded(name) in PART_NAMES]
        labels = [name for name in outer if _folded(name) not in PART_NAMES] + inner
        if not labels or not _folded(labels[0]):
            left_out.append(LeftOut(path=path, reason="not in a class folder"))
        elif ready_made and not parts:
            left_out.append(LeftOut(path=path, reason="not in the train, val or test folder"))
        else:
            place = "folder " + "/".join(names)
            grade = labels[1] if len(labels) > 1 else ""
            labelled.append(Labelled(path, place, labels[0], grade, split=next(iter(parts), None)))

    inside = sorted({photo.severity for photo in labelled} - {""})
    graded = (
        severity.unit or severity.order or 2 * sum(map(looks_like_severity, inside)) > len(inside)
    )
    if inside and not graded:
        print(
            f"folders inside the classes, such as '{inside[0]}', are not read as severity; if "
            "they are grades, list them in labels.severity.order"
        )
        labelled = [photo._replace(severity="") for photo in labelled]
    return labelled, left_out


def _wrapper_depth(folders: Sequence[list[str]], zipped: bool) -> int:
    """How many folders only wrap the data set, as in download/photos/<class>."""
    depth = 0
    while len(tops := {names[depth] for names in folders if len(names) > depth}) == 1:
        below = {names[depth + 1] for names in folders if len(names) > depth + 1}
        one_graded_class = not zipped and all(map(looks_like_severity, below))
        if not below or one_graded_class or _folded(tops.pop()) in PART_NAMES:
            break
        depth += 1
    return depth
