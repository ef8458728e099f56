"""split.file: a table that gives each photo's part."""

from collections.abc import Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PART_NAMES, PhotoFinder, folded
from leaflab.core.records import AuditedPhoto, LeftOut
from leaflab.core.tables import FILE_HEADINGS, SPLIT_HEADINGS, read_rows
from leaflab.split.parts import Parts, lab_and_field

_PARTS: dict[str, str] = {**PART_NAMES, "field val": "field_val", "field": "field"}
_MOST_UNMATCHED = 0.1  # a few rows may name photos that the audit left out
_UNSET = "if it is left over from another data set, set split.file to null"


def read_split_file(file: Path, photos: Sequence[AuditedPhoto]) -> tuple[Parts, list[LeftOut]]:
    """The part of each photo that the file names, and its rows that name no photo."""
    if not file.is_file():
        raise LeaflabError(f"split.file: {file} does not exist")
    headings = {"path": ("path", *FILE_HEADINGS), "split": SPLIT_HEADINGS}
    rows = read_rows(file, headings, required=headings)
    by_path = {photo.path: photo for photo in photos}
    finder = PhotoFinder(by_path)
    parts: Parts = {}
    unmatched = []
    for row in rows:
        name, part = row.cells["path"], _PARTS.get(folded(row.cells["split"]))
        where, found = f"split.file: {row.place}", finder.find(name)
        if part is None:
            raise LeaflabError(f"{where}: '{row.cells['split']}' is not train, val or test")
        if len(found) > 1:
            raise LeaflabError(f"{where}: '{name}' fits {found[0]} and {found[1]}; {_UNSET}")
        if not found:
            unmatched.append(LeftOut(path=name, reason=f"{row.place} names no readable photo"))
        elif (earlier := parts.setdefault(by_path[found[0]], part)) != part:
            raise LeaflabError(f"{where}: '{name}' is in both {earlier} and {part}")

    if len(unmatched) > _MOST_UNMATCHED * len(rows):
        raise LeaflabError(
            f"split.file: {len(unmatched)} of the {len(rows)} rows of {file.name} name no photo "
            f"of this data set, such as '{unmatched[0].path}'; {_UNSET}"
        )
    lab = lab_and_field(photos)[0]
    if absent := sorted({p.disease for p in lab} - {p.disease for p in lab if p in parts}):
        raise LeaflabError(f"split.file: {file.name} has no photo of class '{absent[0]}'; {_UNSET}")
    return parts, unmatched
