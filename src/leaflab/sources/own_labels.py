"""From labels as the user wrote them, in folder names or a table, to classes and grades."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from leaflab.core.errors import LeaflabError
from leaflab.core.names import class_key, folded, some, usual_spellings
from leaflab.core.records import Labels, LeftOut
from leaflab.sources.folder_names import GivenPart
from leaflab.sources.severity import read_severity
from leaflab.sources.stage import LabelSettings

AND = " + "  # joins the diseases of a leaf that has several
_HEALTHY = re.compile(r"\b(healthy|saine?|san[oa]|saudável|gesund|sehat)\b|健康|^normal$|^正常")
_NEGATED = re.compile(r"\b(not|non|no|un|nicht|tidak|não)\b|[不非亚]")
_COPY_OF_A_FOLDER = re.compile(r"[ _-]+(copy( \d+| \(\d+\))?|\(\d\))$", re.IGNORECASE)


class Labelled(NamedTuple):
    path: str
    place: str  # where its labels stand, for messages
    disease: str  # empty for a photo without a label
    severity: str = ""
    leaf: str | None = None
    split: GivenPart | None = None
    field: bool = False
    site: str | None = None


@dataclass
class Reading:
    """What folders or tables say about photos."""

    photos: list[Labelled] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # why a photo has no label
    unmatched: list[LeftOut] = field(default_factory=list)  # rows that name no photo
    empty_classes: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    used: list[Path] = field(default_factory=list)  # the files that gave labels or class names
    refused_tables: dict[str, str] = field(default_factory=dict)  # and why each gives none

    @property
    def diseases(self) -> dict[str, str]:
        return {photo.path: photo.disease for photo in self.photos if photo.disease}


def class_names(sites: Iterable[Collection[str]]) -> tuple[dict[str, str], list[str]]:
    """The class of each label as written, and notes on them. An earlier site's spelling stays."""
    names: dict[str, str] = {}
    usual: dict[str, str] = {}
    for labels in sites:
        for written, name in usual_spellings(labels).items():
            names[written] = usual.setdefault(class_key(name), name)
    same: dict[str, str] = {}
    pairs: dict[frozenset[str], str] = {}
    for name in usual.values():
        if original := usual.get(class_key(_COPY_OF_A_FOLDER.sub("", name))):
            same[name] = original
        if diseases := _diseases_in(name, usual):
            same[name] = pairs.setdefault(diseases, name)
    names = {written: same.get(name, name) for written, name in names.items()}
    notes = [
        f"Reading the class '{written}' as '{name}'."
        for written, name in sorted(names.items())
        if written.strip() != name
    ]
    if pairs:
        notes.append(
            "Where a leaf has two diseases, the pair counts as its own class: "
            f"{some(sorted(pairs.values()))}."
        )
    return names, notes


def _diseases_in(name: str, classes: Collection[str]) -> frozenset[str]:
    """The diseases of a label that names several, in any order; none for any other label."""
    if AND in name:
        return frozenset(map(class_key, name.split(AND)))
    for pieces in (re.split(r"[,;|+&/]| and ", name), name.split()):
        if len(keys := frozenset(map(class_key, pieces))) > 1 and all(k in classes for k in keys):
            return keys
    return frozenset()


def healthy_classes(classes: Sequence[str], declared: Sequence[str] | None) -> tuple[str, ...]:
    if declared is not None:
        return tuple(name for name in classes if class_key(name) in map(class_key, declared))
    return tuple(
        name
        for name in classes
        if _HEALTHY.search(folded(name)) and not _NEGATED.search(folded(name)) and AND not in name
    )


def settle_grades(
    photos: Sequence[Labelled], classes: Sequence[str], settings: LabelSettings
) -> tuple[Labels, list[int | None]]:
    """What a model can answer, and each photo's grade."""
    healthy = healthy_classes(classes, settings.healthy)
    grading = read_severity(
        {photo.severity: photo.place for photo in reversed(photos)},
        {photo.severity for photo in photos if photo.disease in healthy},
        {photo.severity for photo in photos if photo.disease not in healthy},
        settings.severity,
    )
    scale, grades = grading or (None, {})
    if faults := {
        f"{photo.place}: a '{photo.disease}' leaf can't have severity '{photo.severity}'": None
        for photo in photos
        if photo.disease in healthy and grades.get(photo.severity)
    }:
        raise LeaflabError(
            f"{some(faults, between='; ')}; mend the labels, or list the healthy classes in "
            "labels.healthy"
        )
    found = [0 if scale and p.disease in healthy else grades.get(p.severity) for p in photos]
    return Labels(classes=tuple(classes), healthy=healthy, severity=scale), found
