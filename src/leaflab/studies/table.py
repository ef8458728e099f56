"""A study's table: each row's published figure beside ours, with what it costs."""

import statistics
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from tabulate import tabulate

from leaflab.core.files import atomic_path, write_text
from leaflab.core.tables import write_csv

# Column, figure of metrics.json, unit, decimals.
COSTS = (
    ("parameters", "parameters", 1, None),
    ("multiply-adds (M)", "macs", 1e6, 1),
    ("size (MB)", "bytes", 1e6, 2),
    ("latency (ms)", "latency_ms", 1, 1),
    ("training (s)", "train_seconds", 1, None),
)


@dataclass(frozen=True)
class Result:
    """One row, trained once for each seed."""

    name: str
    published: Mapping[str, float | str]
    pretrained: bool
    metrics: Sequence[Mapping[str, Any]]

    @property
    def part(self) -> str:
        return "test" if "test" in self.metrics[0] else "val"

    def cost(self, figure: str) -> float:
        return statistics.fmean(run[figure] for run in self.metrics)

    def percents(self, part: str, task: str, figure: str = "accuracy") -> list[float]:
        return [100 * run[part][task][figure] for run in self.metrics]

    def accuracy(self, part: str, task: str) -> list[float]:
        """The accuracy and the two ends of its interval, each as the mean over the seeds."""
        figures = ("accuracy", "accuracy_low", "accuracy_high")
        return [statistics.fmean(self.percents(part, task, figure)) for figure in figures]

    def cells(self) -> dict[str, object]:
        first = self.metrics[0]
        cells: dict[str, object] = {"row": self.name}
        for task in (task for task, found in first[self.part].items() if "accuracy_low" in found):
            mean, low, high = (round(figure, 1) for figure in self.accuracy(self.part, task))
            cells[f"published {task} %"] = self.published.get(task, "")
            name = f"{'synthetic ' * first['synthetic']}{self.part} {task}"
            cells |= {f"{name} %": mean, f"{task} low": low, f"{task} high": high}
            if len(self.metrics) > 1:
                spread = statistics.stdev(self.percents(self.part, task))
                cells[f"{task} seed sd"] = round(spread, 1)
        if "field" in first:
            cells["field disease %"] = round(self.accuracy("field", "disease")[0], 1)
        for column, figure, unit, decimals in COSTS:
            cells[column] = round(self.cost(figure) / unit, decimals)
        return cells | {"pretrained": "yes" if self.pretrained else "no"}


def write_table(stem: Path, caption: str, results: Sequence[Result]) -> str:
    """Write CSV and Markdown, and return the Markdown."""
    lines = [result.cells() for result in results]
    header = list(lines[0])
    rows = [[line[column] for column in header] for line in lines]
    write_csv(stem.with_suffix(".csv"), header, rows)
    text = f"{caption}\n\n{tabulate(rows, header, 'github', disable_numparse=True)}\n"
    write_text(stem.with_suffix(".md"), text)
    return text


@matplotlib.rc_context(
    {"svg.fonttype": "none", "svg.hashsalt": "leaflab", "text.parse_math": False}
)
def write_plot(target: Path, caption: str, results: Sequence[Result]) -> None:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, (label, cost, *_) in zip(panels, COSTS, strict=False):
        # Ablations cost nearly the same, so a legend names them, not labels that would collide.
        for result, marker in zip(results, cycle("osD^vPX")):
            mean, low, high = result.accuracy(result.part, "disease")
            bars = [[mean - low], [high - mean]]
            panel.errorbar(result.cost(cost), mean, bars, marker=marker, lw=1, label=result.name)
        costs = [result.cost(cost) for result in results]
        panel.set(
            xscale="log", xlabel=label.removesuffix(" (M)"), xlim=(min(costs) / 2, max(costs) * 2)
        )
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        panel.xaxis.set(major_formatter=EngFormatter(), minor_formatter=NullFormatter())
        panel.grid(alpha=0.3)
    panels[0].set_ylabel(f"{results[0].part} disease accuracy (%), with 95 % interval")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(textwrap.fill(caption, 120), fontsize=11)
    with atomic_path(target) as scratch:
        figure.savefig(scratch, metadata={"Date": None})
