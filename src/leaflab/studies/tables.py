"""A study's tables, each as CSV, Markdown and LaTeX."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tabulate import tabulate

from leaflab.core.files import write_text
from leaflab.core.tables import write_csv
from leaflab.studies.outcomes import Result, Spread, Step

Line = Mapping[str, object]
FIGURES = {"precision": "macro_precision", "recall": "macro_recall", "F1": "macro_f1"}
# Column, figure of metrics.json, unit, decimals.
COSTS = (
    ("parameters", "parameters", 1, None),
    ("multiply-adds (M)", "macs", 1e6, 1),
    ("size (MB)", "bytes", 1e6, 2),
    ("latency (ms)", "latency_ms", 1, 1),
    ("training (s)", "train_seconds", 1, None),
)


def accuracy_lines(results: Sequence[Result]) -> list[Line]:
    """A line for each task and row, with its splits side by side."""
    lines: dict[tuple[str, str], dict[str, object]] = {}
    several = len({result.by for result in results}) > 1
    for task in dict.fromkeys(task for result in results for task in result.tasks):
        for result in (result for result in results if task in result.tasks):
            start = {"row": result.label, "task": task, "published": result.row.published.get(task)}
            prefix = f"{result.split}: " * several
            cells = {
                f"{result.part} accuracy": result.percent(task, "accuracy"),
                "95 % interval": "{:.1f} to {:.1f}".format(*result.interval(task)),
                **{column: result.percent(task, figure) for column, figure in FIGURES.items()},
                "field accuracy": result.percent(task, "accuracy", "field"),
            }
            line = lines.setdefault((task, result.name), dict(start))
            line |= {prefix + column: cell for column, cell in cells.items()}
    return list(lines.values())


def cost_lines(results: Sequence[Result]) -> Iterator[Line]:
    for result in {result.name: result for result in results}.values():
        first = result.outcomes[0]
        costs = {
            column: round(result.cost(figure) / unit, decimals)
            for column, figure, unit, decimals in COSTS
            if figure in first.metrics
        }
        start = "yes" if first.training["pretrained"] else "no"
        yield {"row": result.label, **costs, "pretrained": start}


def step_line(step: Step) -> Line:
    return {
        "row": step.after.label,
        "against": step.before.label,
        "task": step.task,
        "split": step.after.split,
        "published gain": step.published,
        "gain": step.gain.difference,
        "95 % low": step.gain.low,
        "95 % high": step.gain.high,
        "p": f"{step.gain.p:.2g}",
        "verdict": step.verdict,
    }


def as_text(text: str) -> str:
    """One line of Markdown that shows as it was typed."""
    return re.sub(r"[\\`*<\[|]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def write_table(stem: Path, caption: str, lines: Sequence[Line]) -> str:
    """Returns the Markdown. A column without any value is left out."""
    columns = dict.fromkeys(name for line in lines for name in line if line[name] is not None)
    header = [name for name in {key: 0 for line in lines for key in line} if name in columns]
    numbers = [dict(_numbers(line, header)) for line in lines]
    names = list({name: 0 for line in numbers for name in line})
    write_csv(stem.with_suffix(".csv"), names, [[row.get(n) for n in names] for row in numbers])

    rows = [[_shown(line.get(name)) for name in header] for line in lines]
    latex = tabulate(rows, header, "latex_booktabs", disable_numparse=True).replace("±", r"$\pm$")
    write_text(stem.with_suffix(".tex"), f"% {' '.join(caption.split())}\n{latex}\n")
    rows = [[as_text(cell) for cell in row] for row in rows]
    text = f"{as_text(caption)}\n\n{tabulate(rows, header, 'github', disable_numparse=True)}\n"
    write_text(stem.with_suffix(".md"), text)
    return text


def _numbers(line: Line, header: Sequence[str]) -> Iterator[tuple[str, object]]:
    """For a spreadsheet, where a mean and its sd need a cell each."""
    for name in header:
        if isinstance(cell := line.get(name), Spread):
            yield name, round(cell.mean, 2)
            yield from () if cell.sd is None else [(f"{name} sd", round(cell.sd, 2))]
        else:
            yield name, round(cell, 2) if isinstance(cell, float) else cell


def _shown(cell: object) -> str:
    if isinstance(cell, Spread):
        return " ± ".join(f"{number:.2f}" for number in cell if number is not None)
    return "" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)
