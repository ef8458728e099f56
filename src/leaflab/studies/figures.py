"""A study's figures: accuracy against cost, and what each step gains."""

import textwrap
from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from leaflab.evaluation.charts import COLOURS
from leaflab.studies.outcomes import Result, Step

_COSTS = {"macs": "Multiply-adds for one photo", "parameters": "Parameters"}


def accuracy_against_cost(caption: str, results: Sequence[Result]) -> Figure:
    """Of the first task, with a row of panels for each split."""
    splits = list(dict.fromkeys(result.split for result in results))
    # Ablations cost nearly the same, so a legend names them, not labels that would collide.
    names = dict.fromkeys(result.name for result in results)
    looks = dict(zip(names, zip(cycle(COLOURS), cycle("osD^vPX<>h*")), strict=False))
    figure = Figure(figsize=(11, 1.2 + 3.6 * len(splits)), layout="constrained")
    grid = figure.subplots(len(splits), len(_COSTS), sharey=True, squeeze=False)
    entries = {}
    for split, panels in zip(splits, grid, strict=True):
        shown = [result for result in results if result.split == split]
        for panel, (cost, title) in zip(panels, _COSTS.items(), strict=True):
            for result in shown:
                task, x, (colour, marker) = result.tasks[0], result.cost(cost), looks[result.name]
                panel.plot([x, x], result.interval(task), c=colour, lw=1)
                if accuracy := result.percent(task, "accuracy"):
                    (entries[result.label],) = panel.plot(x, accuracy.mean, marker, c=colour)
            costs = [result.cost(cost) for result in results]
            panel.set(xscale="log", xlabel=title, xlim=(min(costs) / 2, max(costs) * 2))
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.xaxis.set(major_formatter=EngFormatter(), minor_formatter=NullFormatter())
            panel.grid(alpha=0.3)
        part = "Test" if shown[0].part == "test" else "Validation"
        panels[0].set_ylabel(f"{part} accuracy (%), {split},\nwith 95 % interval")
    figure.legend(entries.values(), entries, loc="outside right center", frameon=False)
    figure.suptitle(textwrap.fill(caption, 110), fontsize=11)
    figure.draw_without_rendering()  # lays it out, before its frame is measured
    return figure


def gains(caption: str, steps: Sequence[Step]) -> Figure:
    def name(step: Step) -> str:
        task = f" ({step.task})" * (len({each.task for each in steps}) > 1)
        return f"{step.after.label} against {step.before.label}{task}"

    places = {title: place for place, title in enumerate(dict.fromkeys(map(name, steps)))}
    figure = Figure(figsize=(10, 1.8 + 0.4 * len(places)), layout="constrained")
    axes = figure.add_subplot(xlabel="Gain in accuracy (points), with 95 % interval", ylabel="Step")
    axes.axvline(0, c="grey", lw=1)
    for number, split in enumerate(dict.fromkeys(step.after.split for step in steps)):
        shown = [step for step in steps if step.after.split == split]
        heights = [places[name(step)] + 0.2 * number for step in shown]
        middles, lows, highs, _ = zip(*(step.gain for step in shown), strict=True)
        axes.hlines(heights, lows, highs, COLOURS[number], lw=1)
        axes.plot(middles, heights, "osD"[number], c=COLOURS[number], label=split)
    if claims := [(s.published, places[name(s)] - 0.2) for s in steps if s.published is not None]:
        axes.plot(*zip(*claims, strict=True), "x", c="black", label="published")
    axes.set_yticks(list(places.values()), places)
    axes.set_ylim(len(places) - 0.4, -0.6)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(textwrap.fill(caption, 100), fontsize=11)
    figure.draw_without_rendering()  # lays it out, before its frame is measured
    return figure
