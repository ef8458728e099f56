"""The table of corrections: what people decided about photos, laid over the photos' labels.

A row names its photo by content, so it survives a rename. A row typed by hand may give a path.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PhotoFinder, class_key, display_names, folded, some
from leaflab.core.records import Labels, LeftOut, Severity
from leaflab.core.tables import FILE_HEADINGS, ID_PREFIX, read_rows
from leaflab.sources.listing import Listing
from leaflab.sources.own_labels import class_names, healthy_classes
from leaflab.sources.severity import read_severity
from leaflab.sources.stage import LabelSettings

COLUMNS = ("path", "disease", "severity", "exclude", "was", "id")
HEADINGS = {name: (name,) for name in COLUMNS} | {"path": ("path", *FILE_HEADINGS)}
_YES, _NO = ("yes", "y", "true", "x", "1"), ("", "no", "n", "false", "0")


@dataclass(frozen=True)
class Correction:
    path: str  # when it was decided
    disease: str = ""
    severity: str = ""  # a grade's name; empty keeps the photo's own
    exclude: bool = False
    was: str = ""  # the photo's own label when it was decided; empty where it had none
    digest: str = ""

    def disease_over(self, label: str | None) -> str | None:
        """A row that only confirms a label changes nothing, so its class can still be renamed."""
        confirms = label and folded(self.disease) == folded(self.was)
        return label if confirms or not self.disease else self.disease


def read_corrections(file: Path) -> list[Correction]:
    """No file, or one with only its headings, holds no corrections."""
    if not file.exists():
        return []
    corrections = []
    for row in read_rows(file, HEADINGS, ("path", "disease"), may_be_empty=True):
        path, disease, severity, exclude, was, id_ = (row.cells.get(name, "") for name in COLUMNS)
        digest = id_.lower().removeprefix(ID_PREFIX)
        if folded(exclude) not in _YES + _NO:
            raise LeaflabError(f"{row.place}: exclude is '{exclude}'; write yes, or leave it empty")
        if not re.fullmatch("([0-9a-f]{32})?", digest):
            raise LeaflabError(f"{row.place}: '{id_}' is no photo's id; empty it to go by the path")
        if not (path or digest):
            raise LeaflabError(f"{row.place}: the path of the photo is missing")
        corrections.append(
            Correction(path, disease, severity, folded(exclude) in _YES, was, digest)
        )
    return corrections


def match_corrections(
    corrections: Iterable[Correction], digests: Mapping[str, str]
) -> tuple[dict[str, Correction], list[Correction]]:
    """Each photo's correction by its digest, and the rows that fit no photo.

    `digests` has every photo by its path, labelled or not. Of two rows for a photo the later wins.
    """
    known, finder = set(digests.values()), PhotoFinder(digests)
    matched, unmatched = {}, []
    for correction in corrections:
        if correction.digest:  # never by its path too: cameras use their file names again
            fitting = {correction.digest} & known
        else:
            fitting = {digests[path] for path in finder.find(correction.path)}
        if len(fitting) > 1:
            raise LeaflabError(
                f"the correction of '{correction.path}' fits {len(fitting)} photos; add its folder"
            )
        if fitting:
            matched[fitting.pop()] = correction
        else:
            unmatched.append(correction)
    return matched, unmatched


def with_corrections(listing: Listing, file: Path, settings: LabelSettings) -> Listing:
    """A row that fits no photo is no fault: its folder may be added to `photos` later."""
    if not (corrections := read_corrections(file)):
        return listing
    everything = [*listing.photos, *listing.unlabelled]
    matched, unmatched = match_corrections(corrections, {p.path: p.digest for p in everything})
    labels = listing.labels
    names, _ = class_names([labels.classes, [c.disease for c in matched.values() if c.disease]])
    # A class may also be typed as reports show it.
    names |= {name: name for name in labels.classes}
    shown = {class_key(text): name for name, text in display_names(labels.classes).items()}
    names = {
        text: name if name in labels.classes else shown.get(class_key(name), name)
        for text, name in names.items()
    }
    new = sorted(set(names.values()) - set(labels.classes))
    healthy = {*labels.healthy, *healthy_classes(new, settings.healthy)}
    scale, grades = _grades(matched.values(), names, healthy, labels, settings, file)

    photos, unlabelled, excluded, counts = [], [], [], Counter[str]()
    for photo in everything:
        correction = matched.get(photo.digest, Correction(photo.path))
        disease = names.get(correction.disease_over(photo.disease) or "", "")
        if correction.exclude:
            excluded.append(LeftOut(path=photo.path, reason=f"excluded in {file.name}"))
        elif not disease:
            unlabelled.append(photo)
        else:
            # A healthy leaf's grade says nothing about the same leaf as a diseased one.
            own_grade = None if photo.disease in healthy else photo.severity
            grade = (
                0 if scale and disease in healthy else grades.get(correction.severity, own_grade)
            )
            if (disease, grade) != (photo.disease, photo.severity):
                counts["changed" if photo.disease else "labelled"] += photo.digest in matched
                photo = photo.model_copy(update={"disease": disease, "severity": grade})
            photos.append(photo)

    filled, had_photos = {p.disease for p in photos}, {p.disease for p in listing.photos}
    classes = tuple(sorted(filled | (set(labels.classes) - had_photos)))
    changes = {"classes": classes, "healthy": tuple(c for c in classes if c in healthy)}
    decided = {p.path for p in listing.unlabelled} - {p.path for p in unlabelled}
    note = (
        f"{file.name}: {counts['changed']:,} photos relabelled, {counts['labelled']:,} newly "
        f"labelled, {len(excluded):,} excluded."
    )
    if added := [name for name in new if name in filled]:
        note += f" New classes: {some(added)}."
    if unmatched:
        note += f" Rows that fit no photo: {some((c.path or c.digest for c in unmatched), 5)}."
    return replace(
        listing,
        photos=photos,
        labels=labels.model_copy(update={**changes, "severity": scale}),
        left_out=[file for file in listing.left_out if file.path not in decided] + excluded,
        unlabelled=unlabelled,
        notes=[*listing.notes, note],
    )


def _grades(
    corrections: Iterable[Correction],
    names: Mapping[str, str],
    healthy: Collection[str],
    labels: Labels,
    settings: LabelSettings,
    file: Path,
) -> tuple[Severity | None, dict[str, int]]:
    """The scale, which the corrections bring where the photos have none, and each text's grade."""
    graded = [c for c in corrections if c.severity and not c.exclude]
    places = {c.severity: f"{file.name}, {c.path}" for c in graded}
    if not labels.severity:
        of_healthy = {c.severity for c in graded if names.get(c.disease) in healthy}
        of_diseased = {c.severity for c in graded if names.get(c.disease) not in healthy}
        of_healthy |= {""} if healthy else set()
        return read_severity(places, of_healthy, of_diseased, settings.severity) or (None, {})
    ranks = {folded(name): rank for rank, name in enumerate(labels.grades)}
    if unknown := [f"'{c.severity}' ({c.path})" for c in graded if folded(c.severity) not in ranks]:
        raise LeaflabError(
            f"{file.name}: severity {some(unknown)} is none of the grades {some(labels.grades)}"
        )
    return labels.severity, {text: ranks[folded(text)] for text in places}
