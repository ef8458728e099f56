"""CSV for people to open in a spreadsheet, where users' text must stay text."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from leaflab.files import write_bytes

_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def guard_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_NEEDS_GUARD) else value


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_NEEDS_GUARD) else text


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([guard_cell(cell) for cell in row] for row in (header, *rows))
    write_bytes(target, text.getvalue().encode())
