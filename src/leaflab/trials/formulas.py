"""A plot's figures, from running sums, so that memory does not grow with its leaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from leaflab.inference.model_info import ModelInfo
from leaflab.inference.prediction import Prediction

Figures = dict[str, float | None]


@dataclass
class Mean:
    count: int = 0
    total: float = 0
    squares: float = 0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value**2

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None

    def with_interval(self, name: str, most: float) -> Figures:
        """Student's 95 % interval, kept to the values that are possible."""
        low = high = None
        if self.count > 1:
            mean = self.total / self.count
            variance = max(0, self.squares - self.total * mean) / (self.count - 1)
            reach = students_t(self.count - 1) * math.sqrt(variance / self.count)
            low, high = max(0, mean - reach), min(most, mean + reach)
        return {f"mean_{name}": self.value, f"{name}_low": low, f"{name}_high": high}


@cache
def students_t(freedom: int) -> float:
    """The 97.5 % point. With t = √ν tan θ, the density of θ goes as cos θ to the power ν − 1."""
    angles = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, angles[1:]))


def grade_values(grades: Sequence[str]) -> dict[str, int]:
    """A scale such as 0, 1, 3, 5, 7, 9 keeps its numbers; words count by their place."""
    if all(grade.isdecimal() for grade in grades) and sorted(grades, key=int) == list(grades):
        return {grade: int(grade) for grade in grades}
    return {grade: place for place, grade in enumerate(grades)}


def is_scored(leaf: Prediction, info: ModelInfo) -> bool:
    return leaf.status in ("ok", "unsure") and not (info.lesions and leaf.lesion_share is None)


@dataclass
class Tally:
    """One plot on one date."""

    info: ModelInfo
    declined: int = 0
    unsure: int = 0
    diseased: Mean = field(default_factory=Mean)
    share: Mean = field(default_factory=Mean)
    grade: Mean = field(default_factory=Mean)

    def add(self, leaf: Prediction) -> None:
        if not is_scored(leaf, self.info):
            self.declined += 1
            return
        self.unsure += leaf.status == "unsure"
        self.diseased.add(leaf.disease not in self.info.healthy)
        if leaf.lesion_share is not None:
            self.share.add(leaf.lesion_share)
        if leaf.severity is not None:
            self.grade.add(grade_values(self.info.grades)[leaf.severity])

    def figures(self) -> Figures:
        """Only those that the model can give."""
        info = self.info
        figures: Figures = {"leaves": self.diseased.count, "declined": self.declined}
        figures["unsure"] = self.unsure
        if info.healthy:  # a model that knows no healthy leaf calls every leaf diseased
            figures["incidence"] = self.diseased.value
        if info.lesions:
            figures |= self.share.with_interval("share", 1)
        top = max(grade_values(info.grades).values(), default=1)
        if info.grades:
            figures |= self.grade.with_interval("grade", top)
        if info.grades or info.lesions:
            mean = (self.grade if info.grades else self.share).value
            figures["disease_index"] = None if mean is None else 100 * mean / top
        return figures


def area_under_curve(days: Sequence[float], values: Sequence[float]) -> float | None:
    """By trapezoids; `days` rise."""
    return float(np.trapezoid(values, days)) if len(days) > 1 else None


def progress(days: Sequence[float], figures: Sequence[Figures]) -> Figures:
    """One plot's areas under the disease progress curve, in percent-days."""
    scored = [(day, found) for day, found in zip(days, figures, strict=True) if found["leaves"]]
    days = [day for day, _ in scored]
    areas: Figures = {"dates": len(days), "days": days[-1] - days[0] if days else None}
    for name, figure, to_percent in (
        ("audpc_share", "mean_share", 100),
        ("audpc_index", "disease_index", 1),
        ("audpc_incidence", "incidence", 100),
    ):
        if figure in figures[0]:
            values = [to_percent * (found[figure] or 0) for _, found in scored]
            areas[name] = area_under_curve(days, values)
    return areas
