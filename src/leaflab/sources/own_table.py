"""Labels from a table. What doesn't match one photo to one row is listed, never guessed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PART_NAMES, PhotoFinder, folded
from leaflab.core.records import LeftOut
from leaflab.core.tables import FILE_HEADINGS, SPLIT_HEADINGS, Row, read_grid, rows_of
from leaflab.sources.own_labels import Labelled
from leaflab.sources.stage import LabelSettings

_USUAL_HEADINGS = {
    "file": FILE_HEADINGS,
    "disease": ("disease", "label", "class", "diagnosis", "category", "病害", "类别"),
    "severity": ("severity", "severity (%)", "severity %", "grade", "严重程度", "等级"),
    "group": ("group", "group id", "leaf id", "分组"),
    "split": SPLIT_HEADINGS,
    "field": ("field", "is field", "from field", "田间"),
}
_IN_FIELD = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "field", "是", "田间"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "lab", "否", "实验室"), False),
}
_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
_NO_GROUP = frozenset({"", "na", "n/a", "nan", "-"})

Meaning = TypeVar("Meaning")


def label_by_table(
    paths: Sequence[str], table: Path, settings: LabelSettings, cache: Path
) -> tuple[list[Labelled], list[LeftOut]]:
    finder = PhotoFinder(paths)
    named: dict[str, list[Labelled]] = defaultdict(list)
    reasons: dict[str, str] = {}
    left_out = []
    for row in _rows(table, settings, cache):
        name = row.cells["file"]
        found = finder.find(name) if name else []
        if len(found) == 1:
            named[found[0]].append(_labelled(found[0], row))
        elif found:
            reason = f"{row.place}: '{name}' fits {len(found)} photos; add its folder"
            reasons |= dict.fromkeys(found, reason)
        else:
            left_out.append(LeftOut(path=name, reason=f"{row.place} names no photo"))

    labelled = []
    for path in paths:
        rows = named[path]
        others = [row for row in rows if _meaning(row) != _meaning(rows[0])] if rows[1:] else []
        if not rows:
            left_out.append(LeftOut(path=path, reason=reasons.get(path, f"no row in {table.name}")))
        elif others:
            reason = f"{rows[0].place} and {others[0].place} disagree about it"
            left_out.append(LeftOut(path=path, reason=reason))
        elif not rows[0].disease:
            left_out.append(LeftOut(path=path, reason=f"{rows[0].place} gives no disease"))
        else:
            labelled.append(rows[0])
    return labelled, left_out


def _rows(table: Path, settings: LabelSettings, cache: Path) -> list[Row]:
    named = {column: heading for column, heading in settings.columns if heading is not None}
    taken = set(map(folded, named.values()))
    headings = {
        column: [named[column]] if column in named else [h for h in usual if h not in taken]
        for column, usual in _USUAL_HEADINGS.items()
    }
    required = list(dict.fromkeys(["file", "disease", *named]))
    grid = read_grid(table, headings, required, settings.sheet, cache)
    if not (rows := rows_of(table.name, grid, headings, required, "labels.columns")):
        raise LeaflabError(f"{table} has no rows below its headings")
    return rows


def _meaning(row: Labelled) -> tuple[object, ...]:
    return folded(row.disease), folded(row.severity), row.leaf, row.split, row.field


def _labelled(path: str, row: Row) -> Labelled:
    for column, text in row.cells.items():
        if text.startswith("#") and _FORMULA_ERROR.fullmatch(text):
            raise LeaflabError(f"{row.place}: {column} holds the formula error {text}")
    group = folded(row.cells.get("group", ""))
    part_folders = filter(None, (PART_NAMES.get(folded(name)) for name in path.split("/")[:-1]))
    return Labelled(
        path,
        row.place,
        row.cells["disease"],
        row.cells.get("severity", ""),
        None if group in _NO_GROUP else group,
        _choice(row, "split", PART_NAMES, "train, val or test") or next(part_folders, None),
        bool(_choice(row, "field", _IN_FIELD, "yes or no")),
    )


def _choice(row: Row, column: str, meanings: Mapping[str, Meaning], choices: str) -> Meaning | None:
    if not (text := row.cells.get(column)):
        return None
    if folded(text) not in meanings:
        raise LeaflabError(
            f"{row.place}: {column} is '{text}', not {choices}; mend it, or rename the column if "
            "it means something else"
        )
    return meanings[folded(text)]
