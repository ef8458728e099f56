"""An Excel workbook's cells, as the text that its user sees."""

import io
import json
import re
import warnings
from pathlib import Path
from typing import Any

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, write_text

Cells = list[list[str]]


def read_workbook(file: Path, cache: Path | None) -> dict[str, Cells]:
    """Each visible sheet by name. Remembered in `cache`, since every run starts by asking."""
    content = file.read_bytes()
    key = digest_of(content + Path(__file__).read_bytes())
    memo = cache / "workbooks" / f"{key}.json" if cache else None
    if memo and memo.exists():
        remembered: dict[str, Cells] = json.loads(memo.read_bytes())
        return remembered

    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it would drop on saving
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception as error:  # zip, XML and key errors alike
        raise LeaflabError(
            f"{file} is damaged, has a password or is no Excel workbook ({error})"
        ) from None
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    sheets = {sheet.title: _cells(sheet) for sheet in visible or book.worksheets}
    if memo:
        write_text(memo, json.dumps(sheets))
    return sheets


def _cells(sheet: Any) -> Cells:
    # Not iter_rows: one formatted cell far away would make it create millions of empty ones.
    texts = {at: _shown(cell) for at, cell in sheet._cells.items() if cell.value is not None}
    for merged in sheet.merged_cells.ranges:
        if text := texts.get((merged.min_row, merged.min_col)):
            texts |= dict.fromkeys(merged.left, text)
    cells: Cells = [[] for _ in range(max((row for row, _ in texts), default=0))]
    for (row, column), text in sorted(texts.items()):
        cells[row - 1] += [""] * (column - 1 - len(cells[row - 1])) + [text]
    width = max(map(len, cells), default=0)
    return [row + [""] * (width - len(row)) if row else row for row in cells]


def _shown(cell: Any) -> str:
    value, form = cell.value, cell.number_format
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in form:  # Excel holds 20 % as 0.2, unless the sign is only quoted text
        literal = re.search(r'\\%|"[^"]*%[^"]*"', form)
        return f"{value * (1 if literal else 100):.12g}%"
    return f"{value:.15g}".zfill(len(form) if set(form) == {"0"} else 0)
