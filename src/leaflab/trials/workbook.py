"""A trial's workbook. Leaves go to disk as they come, and only each plot's sums are kept."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from leaflab.core.files import atomic_path
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import Prediction
from leaflab.trials.dates import day_of
from leaflab.trials.formulas import Tally, is_scored, progress
from leaflab.trials.plots import Layout, Place, Plot

_PERCENT = re.compile(r"incidence|.*confidence|(mean|lesion)_share|share_.*")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDTHS = {"path": 45, "disease": 24, "shortlist": 24, "plot": 16}


class _Sheet:
    """Its first row gives the headings."""

    def __init__(self, book: Workbook, title: str) -> None:
        self._sheet, self._headed = book.create_sheet(title), False

    def add(self, row: Mapping[str, Any]) -> None:
        if not self._headed:
            self._headed, self._sheet.freeze_panes = True, "A2"
            for number, name in enumerate(row, 1):
                width = _WIDTHS.get(name, max(12, len(name) + 2))
                self._sheet.column_dimensions[get_column_letter(number)].width = width
            headings = [self._cell("", name) for name in row]
            for cell in headings:
                cell.font = Font(bold=True)
            self._sheet.append(headings)
        self._sheet.append([self._cell(name, value) for name, value in row.items()])

    def _cell(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            cell = WriteOnlyCell(self._sheet, _NOT_IN_XML.sub("\ufffd", value))
            cell.data_type = "s"  # or a name that starts with = would be a formula
            return cell
        if isinstance(value, float) and name != "day":
            cell = WriteOnlyCell(self._sheet, value)
            cell.number_format = "0.0%" if _PERCENT.fullmatch(name) else "0.0"
            return cell
        return value


def write_trial(
    target: Path, leaves: Iterable[tuple[Place | None, Prediction]], layout: Layout, info: ModelInfo
) -> dict[Place, Tally]:
    book = Workbook(write_only=True)
    plots = _Sheet(book, "Plots")
    curves = _Sheet(book, "Progress") if layout.dated else None
    rows = _Sheet(book, "Leaves")
    in_days = any(isinstance(place.when, float) for place in layout.places.values())

    def cells(place: Place | None) -> dict[str, Any]:
        named: dict[str, Any] = dict(place.plot) if place else dict.fromkeys(layout.headings)
        return named | ({"day" if in_days else "date": place and place.when} if curves else {})

    tallies: dict[Place, Tally] = defaultdict(lambda: Tally(info))
    for place, leaf in leaves:
        scored = bool(place) and is_scored(leaf, info)
        answer = {"path": leaf.path, "leaf": leaf.leaf, "scored": scored} | leaf.to_row(info)
        rows.add(cells(place) | answer)
        if place:
            tallies[place].add(leaf)

    by_plot: dict[Plot, list[Place]] = defaultdict(list)
    for place in sorted(
        tallies, key=lambda place: (_in_order(place.plot), day_of(place.when or 0))
    ):
        plots.add(cells(place) | tallies[place].figures())
        by_plot[place.plot] += [place] * (place.when is not None)
    for plot, places in by_plot.items():
        if curves and places:
            days = [day_of(place.when or 0) for place in places]
            curves.add(dict(plot) | progress(days, [tallies[place].figures() for place in places]))
    _Sheet(book, "Model").add(
        {"model": info.model, "dataset": info.dataset, "synthetic": info.synthetic}
        | {"weights": info.weights, "grades": "; ".join(info.grades)}
    )
    with atomic_path(target) as scratch:
        book.save(scratch)
    return tallies


def _in_order(plot: Plot) -> list[str]:
    """Plot 2 before plot 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), text.casefold()) for _, text in plot]
