"""Settings of the register stage: the gates, which are the least that a model must score."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from leaflab.core.errors import unknown_name
from leaflab.core.settings import Section, Share


def _one_of(what: str, *choices: str) -> AfterValidator:
    def check(values: dict[str, Any]) -> dict[str, Any]:
        for name in values:
            if name not in choices:
                raise ValueError(str(unknown_name(what, name, choices)))
        return values

    return AfterValidator(check)


Thresholds = Annotated[
    dict[str, Share | None],
    _one_of(
        "metric", "accuracy", "macro_f1", "macro_precision", "macro_recall", "within_one", "kappa"
    ),
]
TaskGates = Annotated[dict[str, Thresholds], _one_of("task", "disease", "severity")]


class Register(Section):
    # Test photos choose nothing, so no gate can name them.
    gates: Annotated[dict[str, TaskGates], _one_of("validation part", "val", "field_val")]

    @property
    def thresholds(self) -> dict[str, float]:
        """By the metric's dotted name, without the gates that are set to null."""
        return {
            f"{part}.{task}.{metric}": threshold
            for part, tasks in self.gates.items()
            for task, metrics in tasks.items()
            for metric, threshold in metrics.items()
            if threshold is not None
        }


def dotted(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"val": {"disease": {"accuracy": 1}}} as {"val.disease.accuracy": 1}."""
    flat = {}
    for key, value in nested.items():
        name = f"{prefix}{key}"
        flat.update(dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return flat


def failed_gates(metrics: Mapping[str, Any], thresholds: Mapping[str, float]) -> list[str]:
    figures = dotted(metrics)
    return [
        f"{name} is {figures[name]:.4f}, below its gate of {threshold}"
        if name in figures
        else f"{name} has a gate of {threshold}, but this run has no such figure"
        for name, threshold in thresholds.items()
        if not figures.get(name, -1) >= threshold
    ]
