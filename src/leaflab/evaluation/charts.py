"""Charts as SVG. The browser draws their text, so names in any script are legible."""

import io
import warnings
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from leaflab.evaluation.scores import DIAGNOSIS, HELD_OUT_PARTS, Scores, TaskScores

Line = Sequence[tuple[float, float]]


@matplotlib.rc_context(
    {"svg.fonttype": "none", "svg.hashsalt": "leaflab", "text.parse_math": False}
)
def draw_charts(
    scores: Scores, history: Sequence[Mapping[str, float]], synthetic: bool
) -> dict[str, str]:
    """By the stem of each chart's file."""
    note = " (synthetic leaves)" if synthetic else ""
    charts = {
        f"confusion-{part}-{task}": _confusion(f"{HELD_OUT_PARTS[part]}, {task}{note}", scored)
        for part, tasks in scores.items()
        for task, scored in tasks.items()
    }
    for figure in ("loss", "accuracy"):
        names = dict.fromkeys(name for row in history for name in row if name.endswith(figure))
        curves = {n: [(row["epoch"], row[n]) for row in history if n in row] for n in names}
        charts[figure] = _lines(f"{figure.capitalize()}{note}", "epoch", figure, curves)
    bins = {HELD_OUT_PARTS[part]: of[DIAGNOSIS.name].calibration for part, of in scores.items()}
    reliability: dict[str, Line] = {
        **{name: list(zip(b.confidence, b.accuracy, strict=True)) for name, b in bins.items()},
        "Perfect": [(0, 0), (1, 1)],
    }
    charts["calibration"] = _lines(f"Calibration{note}", "confidence", "accuracy", reliability)
    return charts


def _confusion(title: str, scored: TaskScores) -> str:
    counts = scored.confusion[scored.confusion.any(1)]
    shares = counts / counts.sum(1, keepdims=True)
    figure = Figure(figsize=0.35 * np.array(counts.shape[::-1]))
    axes = figure.add_axes((0, 0, 1, 1), title=title, xlabel="answer", ylabel="label")
    axes.pcolormesh(shares, cmap="Greens", vmin=0, vmax=1)
    axes.invert_yaxis()
    for row, column in np.argwhere(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, counts[row, column], c=ink, ha="center", va="center")
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(len(scored.names)) + 0.5, scored.names, **slanted)
    axes.set_yticks(np.arange(len(counts)) + 0.5, [name for name, *_ in scored.by_class])
    return _svg(figure)


def _lines(title: str, x_name: str, y_name: str, lines: Mapping[str, Line]) -> str:
    figure = Figure(figsize=(4.4, 2.8))
    axes = figure.add_subplot(title=title, xlabel=x_name, ylabel=y_name)
    for name, line in lines.items():
        axes.plot(*zip(*line, strict=True), marker=".", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=x_name == "epoch", min_n_ticks=1))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, frameon=False)
    return _svg(figure)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with warnings.catch_warnings():  # a letter that its font lacks is measured as a wide box
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None})
    return text.getvalue()[text.getvalue().index("<svg") :]
