"""The export stage's settings and its summary."""

from leaflab.core.records import Record
from leaflab.core.settings import Section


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


class ExportSummary(Record):
    parameters: int
    macs: int
    bytes: int
    latency_ms: float  # the median for one decoded photo on the CPU
    temperatures: dict[str, float]
    unsure_below: float
    unknown_above: float
    agreement: Agreement
    int8: Int8Trial
