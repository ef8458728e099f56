"""Answers as a table, CSV or JSON, written as they come."""

import csv
import json
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TextIO

from leaflab.core.tables import guard_cell
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import flat

Rows = Iterable[Mapping[str, Any]]
REASON_WORDS = {
    "no_leaf": "no leaf in view",
    "other_crop": "perhaps another crop",
    "blurred": "too blurred",
    "dark": "too dark",
    "unfamiliar": "unlike the training photos",
    "cut_off": "the frame cuts off the leaf",
}


def write_json(rows: Rows, info: ModelInfo, out: TextIO) -> None:
    out.write("[")
    for index, row in enumerate(rows):
        out.write(f"{',' if index else ''}\n  {json.dumps(row, ensure_ascii=False)}")
    out.write("\n]\n")


def write_csv(rows: Rows, info: ModelInfo, out: TextIO) -> None:
    writer = csv.writer(out)
    for index, row in enumerate(map(flat, rows)):
        if not index:
            writer.writerow(row)
        writer.writerow(map(guard_cell, row.values()))


def write_table(rows: Rows, info: ModelInfo, out: TextIO) -> None:
    """The path comes last, so that every width is known before the first answer."""
    choices: dict[str, Sequence[str]] = {
        "status": ["unknown"],
        "disease": info.classes,
        "confidence": [],
        **({"severity": info.grades} if info.grades else {}),
        **({"lesion_share": []} if info.lesions else {}),
    }
    widths = {name: max(map(_width, [name, *values])) for name, values in choices.items()}

    def write_line(cells: Mapping[str, Any], end: str) -> None:
        texts = {name: cells.get(name) or "" for name in widths}
        line = "".join(text + " " * (widths[n] - _width(text) + 2) for n, text in texts.items())
        out.write(_printable(line + end) + "\n")

    write_line({name: name for name in widths}, "path")
    for row in rows:
        if row["error"]:
            write_line(row, f"{row['path']}: {row['error']}")
        else:
            shares = {name: row.get(name) for name in ("confidence", "lesion_share")}
            shown = {name: f"{100 * v:.1f} %" for name, v in shares.items() if v is not None}
            leaf = f", leaf {row['leaf']}" if row.get("leaf") else ""
            write_line({**row, **shown}, row["path"] + leaf + _remark(row))


def _remark(row: Mapping[str, Any]) -> str:
    if row.get("reason"):
        return f" ({REASON_WORDS[row['reason']]})"
    others = row.get("shortlist", ())[1:] if row["status"] == "unsure" else ()
    return f" (or {', '.join(others)})" if others else ""


def _width(text: str) -> int:
    """Chinese characters take two columns of a terminal."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _printable(text: str) -> str:
    """A file's name must not break the line or steer the terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


FORMATS: dict[str, Callable[[Rows, ModelInfo, TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "json": write_json,
}
