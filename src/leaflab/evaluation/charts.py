"""Charts as SVG, whose text the browser draws in any script, and as PDF and PNG for print."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from leaflab.core.files import atomic_path
from leaflab.evaluation.results import Results
from leaflab.evaluation.scores import TaskScores
from leaflab.inference.prediction import DISEASE

Line = Sequence[tuple[float, float]]

FORMATS = ("svg", "pdf", "png")
# Okabe and Ito's, which colour-blind eyes can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# In print, the first of these that is installed and has a letter draws it.
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei"),
    *("Microsoft YaHei", "Nirmala UI", "Arial Unicode MS", "Noto Sans Devanagari"),
)
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def chart_style() -> Iterator[None]:
    """Figures are made and saved within it. Names stay text, even between dollar signs."""
    installed = {font.name for font in fontManager.ttflist}
    style: Any = {
        "font.family": [*(name for name in _FONTS if name in installed), "sans-serif"],
        "axes.prop_cycle": cycler(color=COLOURS),
        **{"svg.fonttype": "none", "svg.hashsalt": "leaflab", "text.parse_math": False},
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|.* does not support")
        yield


def save_figure(figure: Figure, stem: Path, formats: Sequence[str] = FORMATS) -> None:
    frame = figure.get_tightbbox().padded(0.15)
    for suffix in formats:
        with atomic_path(stem.with_name(f"{stem.name}.{suffix}")) as scratch:
            figure.savefig(scratch, dpi=300, bbox_inches=frame, metadata=_NO_DATE.get(suffix))


@chart_style()
def write_charts(
    folder: Path, results: Results, history: Sequence[Mapping[str, float]], synthetic: bool
) -> dict[str, str]:
    """Returns the SVG elements of the charts that the report shows, by their files' stems."""
    note = " (synthetic leaves)" if synthetic else ""
    for part, tasks in results.scores.items():
        for task, scored in tasks.items():
            chart = _confusion(f"{results.titles[part]}, {task}{note}", scored, results)
            formats = FORMATS if part in results.leading else FORMATS[:1]
            save_figure(chart, folder / f"confusion-{part}-{task}", formats)

    charts = {}
    for figure in ("loss", "accuracy"):
        names = dict.fromkeys(name for row in history for name in row if name.endswith(figure))
        curves = {n: [(row["epoch"], row[n]) for row in history if n in row] for n in names}
        charts[figure] = _lines(f"{figure.capitalize()}{note}", "epoch", figure, curves)
    reliability: dict[str, Line] = {
        results.titles[part]: list(zip(bins.confidence, bins.accuracy, strict=True))
        for part, tasks in results.scores.items()
        for bins in [tasks[DISEASE.name].calibration]
    }
    charts["calibration"] = _lines(f"Calibration{note}", "confidence", "accuracy", reliability)
    shares: dict[str, Line] = {
        results.titles[part]: [(100 * drawn, 100 * found) for _, drawn, found in scored.shares]
        for part, scored in results.lesions.items()
        if scored.shares
    }
    if shares:
        title = f"Lesions' share of the leaf{note}"
        charts["lesions"] = _lines(title, "drawn, %", "measured, %", shares, joined=False)
    for name, chart in charts.items():
        save_figure(chart, folder / name)
    texts = {name: (folder / f"{name}.svg").read_text("utf-8") for name in charts}
    return {name: text[text.index("<svg") :] for name, text in texts.items()}


def _confusion(title: str, scored: TaskScores, results: Results) -> Figure:
    counts = scored.confusion[scored.confusion.any(1)]
    shares = counts / counts.sum(1, keepdims=True)
    rows, columns = counts.shape
    cell = min(0.35, 14 / columns)  # in inches; many classes share the width of a large page
    size = min(10, 29 * cell)
    figure = Figure(figsize=(cell * columns, cell * rows))
    axes = figure.add_axes((0, 0, 1, 1), xlabel="answer", ylabel="label")
    axes.set_title(title, y=1)
    axes.pcolormesh(shares, cmap="Greens", vmin=0, vmax=1)
    axes.invert_yaxis()
    for row, column in np.argwhere(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        place = column + 0.5, row + 0.5
        axes.text(*place, counts[row, column], c=ink, ha="center", va="center", size=size)
    answers = map(results.shown, scored.names)
    labels = [results.shown(name) for name, *_ in scored.by_class]
    axes.set_xticks(
        np.arange(columns) + 0.5,
        answers,
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        size=size,
    )
    axes.set_yticks(np.arange(rows) + 0.5, labels, size=size)
    return figure


def _lines(
    title: str, x_name: str, y_name: str, lines: Mapping[str, Line], joined: bool = True
) -> Figure:
    """Against anything but epochs, the two axes should agree, and a diagonal shows where."""
    figure = Figure(figsize=(4.4, 2.8))
    axes = figure.add_subplot(xlabel=x_name, ylabel=y_name)
    axes.set_title(title, y=1)
    for name, line in lines.items():
        axes.plot(*zip(*line, strict=True), ".-" if joined else ".", label=name.replace("_", " "))
    if x_name == "epoch":
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    else:
        axes.axline((0, 0), slope=1, color="grey", linewidth=1, linestyle="--")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, frameon=False)
    return figure
