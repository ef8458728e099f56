"""All of params.yaml checked at once, so that a slip stops a run before any work."""

from leaflab.errors import unknown_name
from leaflab.settings.audit import AuditSettings
from leaflab.settings.base import Params
from leaflab.settings.composite import CompositeSettings
from leaflab.settings.export import ExportSettings
from leaflab.settings.fetch import FetchSettings
from leaflab.settings.register import Register
from leaflab.settings.segment import SegmentSettings
from leaflab.settings.split import SplitSettings
from leaflab.settings.train import TrainSettings

STAGES = (
    *(FetchSettings, AuditSettings, SplitSettings, SegmentSettings, CompositeSettings),
    *(TrainSettings, ExportSettings, Register),
)
TOP_LEVEL = (
    *("model", "recipe", "dataset", "photos", "name", "mirror", "labels", "audit", "split"),
    *("field", "segment", "composite", "train", "export", "gates", "recipes", "models"),
)


def check_params(params: Params) -> None:
    for key in params:
        if key not in TOP_LEVEL:
            raise unknown_name("setting", key, TOP_LEVEL)
    for stage in STAGES:
        stage.read(params)
