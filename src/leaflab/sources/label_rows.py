"""The rows of a label table, whichever tool wrote it and however it gives the label."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import folded, some, tidy
from leaflab.core.tables import (
    FILE_HEADINGS,
    SPLIT_HEADINGS,
    TABLE_SUFFIXES,
    Cells,
    Grid,
    Headings,
    Row,
    grid_of,
    read_grid,
    rows_of,
)
from leaflab.sources.exports import EXPORT_SUFFIXES, PHOTO_NAME, cell_text, read_export, read_list
from leaflab.sources.folder_names import is_unlabelled
from leaflab.sources.own_labels import AND
from leaflab.sources.stage import LabelSettings

LABEL_SUFFIXES = (*TABLE_SUFFIXES, *EXPORT_SUFFIXES, ".txt")
_USUAL_HEADINGS = {
    "file": FILE_HEADINGS,
    "disease": (
        *("disease", "label", "class", "diagnosis", "category", "labels", "choice", "target"),
        *("class name", "disease name", "disease class", "class id", "category id", "病害", "类别"),
    ),
    "severity": ("severity", "severity (%)", "severity %", "grade", "严重程度", "等级"),
    "group": ("group", "group id", "leaf id", "分组"),
    "split": SPLIT_HEADINGS,
    "field": ("field", "is field", "from field", "田间"),
    "site": ("site", "site id", "地点"),
}
_NEEDED = ("file", "disease")
_MARKS = {"x": True, "true": True, "yes": True, "": False, "false": False, "no": False}
# Tables of leaflab's own that have a path and a disease, but hold guesses or single corrections.
_OWN_TABLES = ({"status", "confidence", "disease"}, {"exclude", "was", "id"})


class NoLabels(LeaflabError):
    """The file is no table of labels, which matters only where the user said that it is one."""


def read_label_rows(
    file: Path, settings: LabelSettings, cache: Path, is_photo: Callable[[str], bool], named: bool
) -> list[Row]:
    """`named` is whether labels.file names this table."""
    chosen = {column: heading for column, heading in settings.columns if heading is not None}
    taken = set(map(folded, chosen.values()))
    headings = {
        column: [chosen[column]] if column in chosen else [h for h in usual if h not in taken]
        for column, usual in _USUAL_HEADINGS.items()
    }
    required = list(dict.fromkeys([*_NEEDED, *chosen]))
    grid = _grid(file, headings, required, settings.sheet, cache, is_photo)
    header = set(map(folded, grid.cells[grid.top] if grid.cells else ()))
    if not named and any(own <= header for own in _OWN_TABLES):
        raise NoLabels(f"{file.name} holds a model's answers or corrections, not labels")
    if "file" not in grid.columns and "file" not in chosen:
        grid = _with_file_column(grid)
    if "file" in grid.columns and "disease" not in chosen:
        grid = _with_marked_classes(file.name, grid, is_photo)
    try:
        rows = rows_of(file.name, grid, headings, required, "labels.columns")
    except LeaflabError as error:
        raise (error if grid.columns.keys() >= set(_NEEDED) else NoLabels(error)) from None
    if not rows:
        raise NoLabels(f"{file.name} has no rows below its headings")
    for row in rows:
        row.cells["disease"] = cell_text(row.cells["disease"])
    return rows


def _grid(
    file: Path,
    headings: Headings,
    required: list[str],
    sheet: str | None,
    cache: Path,
    is_photo: Callable[[str], bool],
) -> Grid:
    def headed(header: list[str], rows: Cells) -> Grid:
        """The headings go last, so that each row keeps the number that it has in the file."""
        return Grid([*rows, header], -1, grid_of([header], headings, required).columns)

    if file.suffix.lower() in EXPORT_SUFFIXES:
        return headed(*read_export(file))
    plain = [headings["file"][0], headings["disease"][0]]
    if file.suffix.lower() == ".txt" and any(lines := read_list(file)):
        return headed(plain, lines)
    grid = read_grid(file, headings, required, sheet, cache)
    first = next((row for row in grid.cells if any(row)), [""])
    at = next((at for at, cell in enumerate(first) if PHOTO_NAME.search(tidy(cell))), None)
    if "file" in grid.columns or (at is None and not is_photo(first[0])):
        return grid
    if any(map(tidy, (cell for row in grid.cells for cell in row[2:]))):
        raise NoLabels(f"{file.name} has over two columns, so add a row of headings to it")
    return headed(plain[::-1] if at == 1 else plain, grid.cells)


def _column(grid: Grid, at: int) -> list[str]:
    header = grid.cells[grid.top]
    body = (row for row in grid.cells[grid.top + 1 :] if any(row) and row != header)
    return [tidy(row[at]) if at < len(row) else "" for row in body]


def _with_file_column(grid: Grid) -> Grid:
    """Under any other heading it is the one column of photos' names, or else `id`."""
    header = grid.cells[grid.top] if grid.cells else []
    top = grid._replace(cells=grid.cells[: grid.top + 50]) if grid.top >= 0 else grid
    found = [at for at in range(len(header)) if any(map(PHOTO_NAME.search, _column(top, at)))]
    found = found or [at for at, heading in enumerate(header) if folded(heading) == "id"]
    return grid._replace(columns=grid.columns | {"file": found[0]}) if len(found) == 1 else grid


@lru_cache(256)
def _mark(cell: str) -> bool | None:
    """Whether the cell marks its column's class; None where it is no mark at all."""
    try:
        return {0.0: False, 1.0: True}.get(float(folded(cell).replace(",", ".")))
    except ValueError:
        return _MARKS.get(folded(cell))


def _with_marked_classes(name: str, grid: Grid, is_photo: Callable[[str], bool]) -> Grid:
    """Where each class has a column of 0 and 1, add a column with the names of those marked."""
    header, known = grid.cells[grid.top], grid.columns
    if "disease" in known:
        labels = set(_column(grid, known["disease"]))
        if labels <= {""} or None in map(_mark, labels):
            return grid
    padded = (row + [""] * (len(header) - len(row)) for row in grid.cells)
    rows = {index: row for index, row in enumerate(padded) if is_photo(row[known["file"]])}
    others = [at for column, at in known.items() if column != "disease"]
    filled = {
        at: cells
        for at, heading in enumerate(header)
        if tidy(heading) and at not in others
        if (cells := [row[at] for row in rows.values() if row[at].strip()])
    }
    classes = [
        at for at in filled if 2 * list(map(_mark, filled[at])).count(None) < len(filled[at])
    ]
    marked = {index: [at for at in classes if _mark(row[at])] for index, row in rows.items()}
    counts = Counter(map(len, marked.values()))
    # Flags such as `wet` are 0 and 1 too, but they don't give nearly every photo one mark.
    if "disease" in known:
        are_classes = counts[1] == len(rows)
    else:
        alone = len(classes) == len(filled)
        are_classes = alone or (counts[0] <= 0.25 * len(rows) and counts[1] > 0.5 * len(rows))
    if len(classes) < 2 or not are_classes:
        return grid
    if faults := [
        f"row {index + 1}: {tidy(header[at])} is '{row[at]}'"
        for index, row in rows.items()
        for at in classes
        if _mark(row[at]) is None
    ]:
        raise LeaflabError(f"{name}: a class's column holds 0 or 1, but {some(faults, 20, '; ')}")
    names = {at: tidy(header[at]) for at in classes if not is_unlabelled(header[at])}
    joined = {i: AND.join(sorted(names[at] for at in marked[i] if at in names)) for i in marked}
    widened = [
        ["marked classes" if row == header else joined.get(index, ""), *row]
        for index, row in enumerate(grid.cells)
    ]
    return Grid(
        widened, grid.top, {column: at + 1 for column, at in known.items()} | {"disease": 0}
    )
