"""Charts as SVG. The browser draws their text, so names in any script are legible."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from leaflab.core.pages import render_page
from leaflab.evaluation.scores import HELD_OUT_PARTS, Scores, TaskScores

TEMPLATES = Path(__file__).with_name("templates")

Line = Sequence[tuple[float, float]]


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
    bins = {HELD_OUT_PARTS[part]: tasks["disease"].calibration for part, tasks in scores.items()}
    reliability: dict[str, Line] = {
        **{name: list(zip(b.confidence, b.accuracy, strict=True)) for name, b in bins.items()},
        "Perfect": [(0, 0), (1, 1)],
    }
    charts["calibration"] = _lines(f"Calibration{note}", "confidence", "accuracy", reliability)
    return charts


def _confusion(title: str, scored: TaskScores) -> str:
    return render_page(
        TEMPLATES / "confusion.svg",
        title=title,
        names=scored.names,
        name_width=max(map(_text_width, scored.names)),
        counts=scored.confusion.tolist(),
        rows=np.flatnonzero(scored.by_class.photos).tolist(),
    )


def _lines(title: str, x_name: str, y_name: str, lines: Mapping[str, Line]) -> str:
    points = [point for line in lines.values() for point in line]
    return render_page(
        TEMPLATES / "lines.svg",
        title=title,
        x_name=x_name,
        y_name=y_name,
        x_ticks=_ticks(max(x for x, _ in points), finest=1 if x_name == "epoch" else 0),
        y_ticks=_ticks(max(y for _, y in points), finest=0),
        lines=lines,
    )


def _ticks(largest: float, finest: float) -> list[float]:
    """Round numbers from 0 that reach `largest` in at most six steps."""
    largest = largest or 1
    power = 10 ** math.floor(math.log10(largest / 6))
    step = max(finest, next(k * power for k in (1, 2, 5, 10) if 6 * k * power >= largest))
    return [round(i * step, 10) for i in range(math.ceil(round(largest / step, 10)) + 1)]


def _text_width(text: str) -> int:
    """In pixels at 12 px, erring wide."""
    return sum(12 if unicodedata.east_asian_width(c) in "WF" else 7 + 2 * c.isupper() for c in text)
