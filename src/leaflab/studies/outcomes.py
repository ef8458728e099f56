"""What a study's runs gave, gathered for each row and split, and the steps between rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from leaflab.composites.stage import CompositeSummary
from leaflab.core.records import Dataset
from leaflab.evaluation.metrics import accuracy_interval
from leaflab.split.stage import SplitSummary
from leaflab.studies.plan import Row, Run, Study
from leaflab.tracking.paired import Difference, paired

SPLITS = {"photo": "random split", "leaf": "by leaf"}
_OWN_HEAD = "head_"  # marks figures and answers that no other task has overruled


@dataclass(frozen=True)
class Outcome:
    run: Run
    run_id: str
    metrics: Mapping[str, Any]
    training: Mapping[str, Any]
    answers: Sequence[Mapping[str, str]]  # the rows of predictions.csv
    dataset: Dataset
    split: SplitSummary
    composites: CompositeSummary


class Spread(NamedTuple):
    mean: float
    sd: float | None  # None for a single run

    @classmethod
    def of(cls, values: Sequence[float]) -> Spread:
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)


@dataclass(frozen=True)
class Result:
    """One row under one split, over its folds and seeds."""

    name: str
    row: Row
    by: str
    outcomes: Sequence[Outcome]
    independent_heads: bool = False

    @property
    def label(self) -> str:
        return self.row.label or self.name

    @property
    def split(self) -> str:
        return "given split" if self.outcomes[0].run.params["split"]["file"] else SPLITS[self.by]

    @property
    def part(self) -> str:
        return "test" if all("test" in each.metrics for each in self.outcomes) else "val"

    @property
    def tasks(self) -> list[str]:
        """Those with one answer for a photo, which every run was scored on."""
        first, *rest = (each.metrics[self.part] for each in self.outcomes)
        answered = self.outcomes[0].answers[0]
        return [t for t in first if f"predicted_{t}" in answered and all(t in r for r in rest)]

    def percent(self, task: str, figure: str, part: str | None = None) -> Spread | None:
        found = [each.metrics.get(part or self.part, {}).get(task, {}) for each in self.outcomes]
        if self.independent_heads and _OWN_HEAD + figure in found[0]:
            figure = _OWN_HEAD + figure
        if not all(figure in figures for figures in found):
            return None
        return Spread.of([100 * figures[figure] for figures in found])

    def cost(self, figure: str) -> float:
        return fmean(each.metrics[figure] for each in self.outcomes)

    def rightness(self, task: str) -> dict[tuple[str, str], float]:
        """For each held-out photo, by its leaf and path: the share of runs that got it right."""
        column = f"predicted_{task}"
        if self.independent_heads and _OWN_HEAD + task in self.outcomes[0].answers[0]:
            column = _OWN_HEAD + task
        rights, part = defaultdict(list), self.part
        for answer in (answer for each in self.outcomes for answer in each.answers):
            if answer["split"] == part and answer[task]:
                rights[answer["group"], answer["path"]].append(answer[task] == answer[column])
        return {photo: fmean(right) for photo, right in rights.items()}

    def interval(self, task: str) -> tuple[float, float]:
        """Of the accuracy in percent, over all photos that any of the runs held out."""
        right = self.rightness(task)
        low, high = accuracy_interval(np.array([*right.values()]), [leaf for leaf, _ in right])
        return 100 * low, 100 * high


def gather(study: Study, outcomes: Sequence[Outcome]) -> list[Result]:
    groups = defaultdict(list)
    for each in outcomes:
        groups[each.run.row, each.run.params["split"]["by"]].append(each)
    return [
        Result(name, study.rows[name], by, members, study.independent_heads)
        for (name, by), members in groups.items()
    ]


@dataclass(frozen=True)
class Step:
    after: Result
    before: Result
    task: str
    gain: Difference  # in points of accuracy

    @property
    def published(self) -> float | None:
        after, before = (each.row.published.get(self.task) for each in (self.after, self.before))
        return after - before if isinstance(after, float) and isinstance(before, float) else None

    @property
    def verdict(self) -> str:
        return "unclear" if self.gain.p >= 0.05 else "gain" if self.gain.difference > 0 else "loss"


def steps(results: Sequence[Result]) -> Iterator[Step]:
    """Each row against those that it names, on the photos that both held out."""
    known = {(each.name, each.by): each for each in results}
    for after in results:
        for before in filter(None, (known.get((name, after.by)) for name in after.row.against)):
            for task in (task for task in after.tasks if task in before.tasks):
                ours, theirs = after.rightness(task), before.rightness(task)
                if photos := [photo for photo in ours if photo in theirs]:
                    a, b = ([100 * side[photo] for photo in photos] for side in (ours, theirs))
                    yield Step(after, before, task, paired(a, b, [leaf for leaf, _ in photos]))
