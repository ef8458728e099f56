"""The export stage's settings and its summary."""

from collections.abc import Mapping

from leaflab.core.records import Record
from leaflab.core.settings import Section

MAX_LOSS_POINTS = 0.5


class Export(Section):
    int8: bool


class ExportSettings(Section):
    export: Export


class Agreement(Record):
    """The ONNX file against PyTorch, on validation photos, from their bytes onward."""

    photos: int
    largest_difference: float  # in any probability


class Int8Trial(Record):
    kept: bool  # as results/int8/model.onnx
    reason: str  # a sentence for the report
    bytes: int | None = None


def judge_int8(size: int, full_size: int, lost_points: Mapping[str, float]) -> Int8Trial:
    """`lost_points` is the accuracy lost on validation photos for each task."""
    task = max(lost_points, key=lost_points.__getitem__)
    loss = lost_points[task]
    if size >= full_size:
        return Int8Trial(kept=False, reason="The int8 copy is no smaller.", bytes=size)
    kept = loss <= MAX_LOSS_POINTS
    cost = f"{loss:.2f} points of {task} accuracy" if loss > 0 else "no accuracy"
    reason = f"The int8 copy has {100 * size / full_size:.0f} % of the size and loses {cost} on "
    reason += "validation photos." if kept else f"validation photos; {MAX_LOSS_POINTS} are allowed."
    return Int8Trial(kept=kept, reason=reason, bytes=size)


class ExportSummary(Record):
    parameters: int
    macs: int
    bytes: int
    latency_ms: float  # the median for one decoded photo on the CPU
    agreement: Agreement
    int8: Int8Trial
