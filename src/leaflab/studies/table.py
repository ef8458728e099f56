"""A study's table: each row's published figure beside ours, with what it costs."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from tabulate import tabulate

from leaflab.core.files import write_text
from leaflab.core.tables import write_csv
from leaflab.studies.plan import Published, Task
from leaflab.training.stage import TrainingSummary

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
    published: Published
    pretrained: bool
    metrics: Sequence[Mapping[str, Any]]

    @classmethod
    def load(cls, name: str, published: Published, folders: Sequence[Path]) -> "Result":
        metrics = [json.loads((folder / "metrics.json").read_bytes()) for folder in folders]
        pretrained = TrainingSummary.load(folders[0] / "training.json").pretrained
        return cls(name, published, pretrained, metrics)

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
        for task in (task for task in get_args(Task) if task in first[self.part]):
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
