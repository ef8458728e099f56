"""Tables as spreadsheets save and open them. Every cell is text, so `NA` and `01` stay as typed."""

import csv
import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.files import digest_of, write_bytes, write_text
from leaflab.core.names import folded, some, tidy

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
FILE_HEADINGS = (
    *("file", "path", "filename", "file name", "filepath", "file path", "image", "image path"),
    *("image name", "image id", "photo", "文件", "文件名", "图片"),
)
SPLIT_HEADINGS = ("split", "subset", "set", "划分")
ID_PREFIX = "id-"  # or a spreadsheet would turn some digests into numbers
_TITLE_ROWS = 20  # how far down the headings may stand
_NEEDS_GUARD = ("=", "+", "-", "@", "\t", "\r", "\n", "'")

Cells = list[list[str]]
Headings = Mapping[str, Sequence[str]]  # each column's possible headings, the likeliest first


class Grid(NamedTuple):
    cells: Cells
    top: int  # the index of the row of headings
    columns: dict[str, int]  # the index of each column that was found


@dataclass(frozen=True)
class Row:
    place: str  # the file and row, for messages
    cells: dict[str, str]


def remembered(memo: Path) -> dict[str, Any]:
    """What a JSON file in the cache holds: nothing, where it is absent or cut off."""
    try:
        return dict(json.loads(memo.read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def guard_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_NEEDS_GUARD) else value


def unguard_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_NEEDS_GUARD) else text


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([guard_cell(cell) for cell in row] for row in (header, *rows))
    write_bytes(target, text.getvalue().encode())


def read_rows(
    file: Path, headings: Headings, required: Collection[str], may_be_empty: bool = False
) -> list[Row]:
    """The filled rows below the headings, with a cell for each column that the table has."""
    rows = rows_of(file.name, read_grid(file, headings, required), headings, required)
    if not rows and not may_be_empty:
        raise LeaflabError(f"{file} has no rows below its headings")
    return rows


def read_grid(
    file: Path,
    headings: Headings,
    required: Collection[str],
    sheet: str | None = None,
    cache: Path | None = None,
) -> Grid:
    if file.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise LeaflabError(f"{file}: save it as .xlsx or as CSV UTF-8")
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        cells = _chosen_sheet(file, _read_workbook(file, cache), sheet, headings, required)
    elif sheet is not None:
        raise LeaflabError(f"labels.sheet is '{sheet}', but {file} is no workbook; set it to null")
    else:
        cells = _read_csv(file, headings, required)
    return grid_of(cells, headings, required)


def rows_of(
    name: str,
    grid: Grid,
    headings: Headings,
    required: Collection[str],
    section: str | None = None,
) -> list[Row]:
    """`section` names the settings in which the user can give other headings."""
    cells, top, columns = grid
    header = cells[top] if cells else []
    if absent := [column for column in required if column not in columns]:
        lacking = " or ".join(f"'{headings[column][0]}'" for column in absent)
        found = some(filter(None, map(tidy, header)))[:400] or "none"
        settings = " and ".join(f"{section}.{column}" for column in absent)
        advice = f"; set {settings} to one of them" if section else ""
        raise LeaflabError(
            f"{name}: no column is headed {lacking}; the headings are: {found}{advice}"
        )
    uses = Counter(map(folded, header))
    if twice := [f"'{header[at]}'" for at in columns.values() if uses[folded(header[at])] > 1]:
        raise LeaflabError(f"{name}, row {top + 1}: two columns are headed {some(twice)}")
    body = list(enumerate(cells[top + 1 :], top + 2))
    if wide := [number for number, row in body if any(map(tidy, row[len(header) :]))]:
        raise LeaflabError(
            f"{name}, row {some(wide)}: more cells than headings; put quotes around a name that "
            "holds a comma or semicolon"
        )
    rows = []
    for number, row in body:
        values = {column: tidy(row[at]) if at < len(row) else "" for column, at in columns.items()}
        if any(values.values()) and row != header:
            rows.append(Row(f"{name}, row {number}", values))
    return rows


def grid_of(cells: Cells, headings: Headings, required: Collection[str]) -> Grid:
    """Finds the row that looks most like the headings."""
    best, most = Grid(cells, 0, {}), (0, 0)
    for top, row in enumerate(cells[:_TITLE_ROWS]):
        texts, columns = list(map(folded, row)), {}
        for name, choices in headings.items():
            if present := [text for text in map(folded, choices) if text in texts]:
                columns[name] = texts.index(present[0])
        if all(name in columns for name in required):
            return Grid(cells, top, columns)
        if (score := (len(columns), sum(map(bool, texts)))) > most:
            best, most = Grid(cells, top, columns), score
    return best


def _columns_found(cells: Cells, headings: Headings, required: Collection[str]) -> int:
    return len(grid_of(cells, headings, required).columns.keys() & required)


def _chosen_sheet(
    file: Path,
    sheets: dict[str, Cells],
    chosen: str | None,
    headings: Headings,
    required: Collection[str],
) -> Cells:
    if chosen is not None:
        for name, cells in sheets.items():
            if folded(name) == folded(chosen):
                return cells
        raise LeaflabError(f"{file}: {unknown_name('labels.sheet', chosen, sheets)}")
    found = {name: _columns_found(cells, headings, required) for name, cells in sheets.items()}
    if len(fitting := [name for name in found if found[name] == len(required)]) > 1:
        raise LeaflabError(f"{file}: set labels.sheet to one of: {', '.join(fitting)}")
    return sheets[max(found, key=lambda name: (found[name], len(sheets[name])))]


def read_text(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LeaflabError(
            f"{file}, row {line}: not UTF-8 text; save the table as CSV UTF-8 or as .xlsx"
        ) from None


def _read_csv(file: Path, headings: Headings, required: Collection[str]) -> Cells:
    text = read_text(file)
    first_lines = [line.replace('"', "") for line in text.splitlines()[:_TITLE_ROWS]]

    def fit(delimiter: str) -> tuple[int, int]:
        cells = [line.split(delimiter) for line in first_lines]
        return _columns_found(cells, headings, required), sum(map(len, cells))

    cells: Cells = []
    lines, delimiter = io.StringIO(text, newline=""), max(",;\t|", key=fit)
    try:
        # Strict, or a quote left open would silently swallow the rows below it.
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            cells.append([unguard_cell(cell) for cell in row])
    except csv.Error as error:
        raise LeaflabError(f"{file}, row {len(cells) + 1}: check its quotes ({error})") from None
    return cells


def _read_workbook(file: Path, cache: Path | None) -> dict[str, Cells]:
    """Each visible sheet by name. Remembered in `cache`, since every run starts by asking."""
    content = file.read_bytes()
    key = digest_of(content + Path(__file__).read_bytes())
    memo = cache / "workbooks" / f"{key}.json" if cache else None
    if memo and (known := remembered(memo)):
        return known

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
