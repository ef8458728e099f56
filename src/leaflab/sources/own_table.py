"""Labels from tables. What doesn't match one photo to one row is listed, never guessed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PART_NAMES, class_key, folded, some
from leaflab.core.records import LeftOut
from leaflab.core.tables import Row
from leaflab.sources.folder_names import GivenPart, parts_in
from leaflab.sources.own_labels import Labelled, Reading

_IN_FIELD = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "field", "是", "田间"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "lab", "否", "实验室"), False),
}
_CHOICES: dict[str, tuple[Mapping[str, object], str]] = {
    "split": (PART_NAMES, "train, val or test"),
    "field": (_IN_FIELD, "yes or no"),
}
_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
_NO_VALUE = frozenset({"", "na", "n/a", "nan", "-"})
_MOST_LISTED = 100  # rows that name no photo


class Table(NamedTuple):
    file: Path
    rows: list[tuple[Row, list[str]]]  # each with the files that its name fits


def refuse_mostly_unmatched(table: Table, most: float) -> None:
    """A few names will fit the photos of any data set by chance."""
    unmatched = [row.cells["file"] for row, found in table.rows if not found]
    if len(unmatched) > most * len(table.rows) or len(unmatched) == len(table.rows):
        raise LeaflabError(
            f"{len(unmatched):,} of the {len(table.rows):,} rows of {table.file.name} name no "
            f"photo: {some(unmatched, 5)}. Check that the table and the folder belong together; "
            "if the table covers other photos too, set labels.max_unmatched to 1"
        )


def label_by_tables(paths: Sequence[str], tables: Sequence[Table]) -> Reading:
    """Tables that are named after parts, as train.txt and val.txt, give those parts."""
    reading, photos = Reading(), set(paths)
    named_parts = parts_in(table.file.stem for table in tables) if tables[1:] else {}
    claims: dict[str, list[tuple[Path, Labelled]]] = defaultdict(list)
    parts: dict[str, set[GivenPart]] = defaultdict(set)
    faults = []
    for file, rows in tables:
        for row, found in rows:
            name = row.cells["file"]
            if not found:
                reading.unmatched.append(LeftOut(path=name, reason=f"{row.place} names no photo"))
            elif found[1:]:
                reason = f"{row.place}: '{name}' fits {len(found)} photos; add its folder"
                reading.reasons |= dict.fromkeys(found, reason)
            elif found[0] not in photos:
                reading.empty_classes.add(row.cells["disease"])
            elif wrong := _faults(row):
                faults += wrong
            else:
                claims[found[0]].append((file, _labelled(found[0], row)))
                parts[found[0]].update(named_parts.get(file.stem, ())[:1])
    if faults:
        raise LeaflabError(
            f"{some(faults, between='; ')}. Mend these cells, or rename a column that means "
            "something else"
        )
    if rest := reading.unmatched[_MOST_LISTED:]:
        more = LeftOut(path=f"{len(rest):,} more rows", reason="they name no photo")
        reading.unmatched[_MOST_LISTED:] = [more]

    folder_parts = _parts_of_folders(paths)
    names = some(dict.fromkeys(table.file.name for table in tables))
    for path in paths:
        photo, reason = _agreed(path, claims[path])
        named_part = parts[path].pop() if len(parts[path]) == 1 else None
        part = photo.split or folder_parts[posixpath.dirname(path)] or named_part
        reading.photos.append(photo._replace(split=part))
        if photo.disease:
            reading.reasons.pop(path, None)
        else:
            reading.reasons[path] = reason or reading.reasons.get(path, f"no row in {names}")
    reading.empty_classes.discard("")
    reading.notes.append(f"Labels from {names}.")
    return reading


def _agreed(path: str, claims: list[tuple[Path, Labelled]]) -> tuple[Labelled, str]:
    """The photo as its rows have it, and why it has no label, if they say."""
    if not claims:
        return Labelled(path, "", ""), ""
    filled = [claim for claim in claims if claim[1].disease] or claims
    file, first = filled[0]
    for other_file, other in filled[1:]:
        if _meaning(other) == _meaning(first):
            continue
        if other_file != file:
            raise LeaflabError(
                f"{file} and {other_file} disagree, as about {path}; set labels.file to one of them"
            )
        return Labelled(path, "", ""), f"{first.place} and {other.place} disagree about it"
    return first, f"{first.place} gives no disease"


def _parts_of_folders(paths: Sequence[str]) -> dict[str, GivenPart | None]:
    folders = {posixpath.dirname(path) for path in paths}
    parts = parts_in(name for folder in folders for name in folder.split("/"))
    return {
        folder: next((parts[name][0] for name in folder.split("/") if name in parts), None)
        for folder in folders
    }


def _meaning(row: Labelled) -> tuple[object, ...]:
    return class_key(row.disease), folded(row.severity), row.leaf, row.split, row.field


def _faults(row: Row) -> list[str]:
    faults = []
    for column, text in row.cells.items():
        if text.startswith("#") and _FORMULA_ERROR.fullmatch(text):
            faults.append(f"{row.place}: {column} holds the formula error {text}")
        elif text and column in _CHOICES and folded(text) not in _CHOICES[column][0]:
            faults.append(f"{row.place}: {column} is '{text}', not {_CHOICES[column][1]}")
    return faults


def _labelled(path: str, row: Row) -> Labelled:
    group, split, field, site = (row.cells.get(c, "") for c in ("group", "split", "field", "site"))
    return Labelled(
        path,
        row.place,
        row.cells["disease"],
        row.cells.get("severity", ""),
        None if folded(group) in _NO_VALUE else folded(group),
        PART_NAMES.get(folded(split)),
        _IN_FIELD.get(folded(field), False),
        None if folded(site) in _NO_VALUE else site,
    )
