"""Checking results/metrics.json against the least that a model must score."""

from collections.abc import Mapping
from typing import Any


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
