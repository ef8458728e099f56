"""All of params.yaml checked at once, so that a slip stops a run before any work."""

from leaflab.audit.stage import AuditSettings
from leaflab.composites.stage import CompositeSettings
from leaflab.core.errors import unknown_name
from leaflab.core.settings import Params
from leaflab.export.stage import ExportSettings
from leaflab.masks.stage import SegmentSettings
from leaflab.models.names import check_network
from leaflab.sources.stage import FetchSettings
from leaflab.split.stage import SplitSettings
from leaflab.tracking.stage import Register
from leaflab.training.stage import TrainSettings, with_chosen_model

STAGES = (
    *(FetchSettings, AuditSettings, SplitSettings, SegmentSettings, CompositeSettings),
    *(TrainSettings, ExportSettings, Register),
)
TOP_LEVEL = (
    *("model", "recipe", "dataset", "photos", "name", "crop", "other_crops", "mirror", "labels"),
    *("audit", "split", "field", "segment", "composite", "train", "export", "gates"),
    *("recipes", "models"),
)


def check_params(params: Params) -> None:
    for key in params:
        if key not in TOP_LEVEL:
            raise unknown_name("setting", key, TOP_LEVEL)
    for stage in STAGES:
        stage.read(params)
    for field_photos in (False, True):
        check_network(TrainSettings.read(with_chosen_model(params, field_photos)).network)
