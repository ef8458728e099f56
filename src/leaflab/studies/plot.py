"""Accuracy against cost, as SVG. The browser draws its text, so any script is legible."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from leaflab.core.files import atomic_path
from leaflab.studies.table import Result

COSTS = {"macs": "multiply-adds", "parameters": "parameters"}


@matplotlib.rc_context(
    {"svg.fonttype": "none", "svg.hashsalt": "leaflab", "text.parse_math": False}
)
def write_plot(target: Path, caption: str, results: Sequence[Result]) -> None:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    panels = figure.subplots(1, len(COSTS), sharey=True)
    for panel, (cost, label) in zip(panels, COSTS.items(), strict=True):
        # Ablations cost nearly the same, so a legend names them, not labels that would collide.
        for result, marker in zip(results, cycle("osD^vPX")):
            mean, low, high = result.accuracy(result.part, "disease")
            bars = [[mean - low], [high - mean]]
            panel.errorbar(result.cost(cost), mean, bars, marker=marker, lw=1, label=result.name)
        costs = [result.cost(cost) for result in results]
        panel.set(xscale="log", xlabel=label, xlim=(min(costs) / 2, max(costs) * 2))
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        panel.xaxis.set(major_formatter=EngFormatter(), minor_formatter=NullFormatter())
        panel.grid(alpha=0.3)
    panels[0].set_ylabel(f"{results[0].part} disease accuracy (%), with 95 % interval")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(textwrap.fill(caption, 120), fontsize=11)
    with atomic_path(target) as scratch:
        figure.savefig(scratch, metadata={"Date": None})
