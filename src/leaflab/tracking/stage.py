"""Settings of the register stage: the gates, which are the least that a model must score."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from leaflab.core.errors import unknown_name
from leaflab.core.settings import Section, Share, dotted
from leaflab.tasks.task import all_tasks

FLOORS = (
    *("accuracy", "macro_f1", "macro_precision", "macro_recall", "within_one", "kappa"),
    *("iou", "leaf_iou", "concordance"),
)
CEILINGS = ("share_error", "healthy_share")  # better when lower


def _one_of(what: str, *choices: str) -> AfterValidator:
    def check(values: dict[str, Any]) -> dict[str, Any]:
        for name in values:
            if name not in choices:
                raise ValueError(str(unknown_name(what, name, choices)))
        return values

    return AfterValidator(check)


Thresholds = Annotated[dict[str, Share | None], _one_of("metric", *FLOORS, *CEILINGS)]
TaskGates = Annotated[dict[str, Thresholds], _one_of("task", *all_tasks())]


class Register(Section):
    # Test photos choose nothing, so no gate can name them.
    gates: Annotated[dict[str, TaskGates], _one_of("validation part", "val", "field_val")]

    @property
    def thresholds(self) -> dict[str, float]:
        """By the metric's dotted name, without the gates that are set to null."""
        return {name: gate for name, gate in dotted(self.gates).items() if gate is not None}


def failed_gates(metrics: Mapping[str, Any], thresholds: Mapping[str, float]) -> list[str]:
    figures, failures = dotted(metrics), []
    for name, gate in thresholds.items():
        figure, ceiling = figures.get(name), name.endswith(CEILINGS)
        if figure is None:
            failures.append(f"{name} has a gate of {gate}, but this run has no such figure")
        elif not (figure <= gate if ceiling else figure >= gate):
            side = "above" if ceiling else "below"
            failures.append(f"{name} is {figure:.4f}, {side} its gate of {gate}")
    return failures
