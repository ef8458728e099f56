"""split.file: a table that gives each photo's part."""

from collections.abc import Collection, Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PART_NAMES, PhotoFinder, class_key, folded, some
from leaflab.core.records import AuditedPhoto, LeftOut
from leaflab.core.tables import FILE_HEADINGS, SPLIT_HEADINGS, read_rows
from leaflab.split.parts import Parts, lab_and_field

_PARTS: dict[str, str] = {**PART_NAMES, "field val": "field_val", "field": "field"}
_MOST_UNMATCHED = 0.1  # a few rows may name photos that the audit left out
_UNSET = "if it is left over from another data set, set split.file to null"


def read_split_file(
    file: Path, photos: Sequence[AuditedPhoto], corrected: Collection[str]
) -> tuple[Parts, list[LeftOut]]:
    """The part of each photo that the file names, and its rows that name no photo."""
    if not file.is_file():
        raise LeaflabError(f"split.file: {file} does not exist")
    headings = {"path": ("path", *FILE_HEADINGS), "split": SPLIT_HEADINGS}
    rows = read_rows(file, headings | {"disease": ("disease", "label", "class")}, required=headings)
    by_path = {photo.path: photo for photo in photos}
    finder = PhotoFinder(by_path)
    parts: Parts = {}
    unmatched, faults, labels = [], [], {}
    for row in rows:
        name, part = row.cells["path"], _PARTS.get(folded(row.cells["split"]))
        where, found = row.place, finder.find(name)
        if part is None:
            faults.append(f"{where}: '{row.cells['split']}' is not train, val or test")
        elif len(found) > 1:
            faults.append(f"{where}: '{name}' fits {found[0]} and {found[1]}, so add its folder")
        elif not found:
            unmatched.append(LeftOut(path=name, reason=f"{row.place} names no readable photo"))
        elif (earlier := parts.setdefault(by_path[found[0]], part)) != part:
            faults.append(f"{where}: '{name}' is in both {earlier} and {part}")
        elif label := row.cells.get("disease"):
            labels[by_path[found[0]]] = label

    if faults:
        raise LeaflabError(f"split.file: {some(faults, between='; ')}")
    if len(unmatched) > _MOST_UNMATCHED * len(rows):
        raise LeaflabError(
            f"split.file: {len(unmatched)} of the {len(rows)} rows of {file.name} name no photo "
            f"of this data set, such as '{unmatched[0].path}'; {_UNSET}"
        )
    lab = lab_and_field(photos)[0]
    if absent := sorted({p.disease for p in lab} - {p.disease for p in lab if p in parts}):
        raise LeaflabError(f"split.file: {file.name} has no photo of {some(absent)}; {_UNSET}")
    _refuse_changed_labels(
        file, {p: name for p, name in labels.items() if p.digest not in corrected}
    )
    return parts, unmatched


def _refuse_changed_labels(file: Path, labels: dict[AuditedPhoto, str]) -> None:
    changed = [
        f"{photo.path} is '{label}' there and '{photo.disease}' in the data"
        for photo, label in labels.items()
        if class_key(label) != class_key(photo.disease)
    ]
    # Where no label agrees, the table only has its own names for the classes, such as numbers.
    if 0 < len(changed) < len(labels):
        raise LeaflabError(
            f"split.file gives parts, not labels, but {file.name} has other labels for "
            f"{len(changed)} photos: {some(changed, between='; ')}. To change them, copy their "
            "path and disease to the table of corrections (labels.corrections); to keep the "
            f"data's labels, delete that column from {file.name}"
        )
