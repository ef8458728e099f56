"""Check the settings, and list all that a run reads, downloading what is missing.

DVC can't depend on a file that a setting names or leaves unset, so digests stand in for those.
"""

import json
from pathlib import Path

from leaflab.composites.stage import CompositeSettings
from leaflab.core.code import code_digest
from leaflab.core.devices import choose_device
from leaflab.core.files import digest_of, write_text
from leaflab.core.records import PhotoFile, write_table
from leaflab.core.settings import Params, read_params
from leaflab.core.tables import remembered
from leaflab.core.workspace import Workspace
from leaflab.masks.stage import LOCATION, MaskWeights, SegmentSettings
from leaflab.masks.weights import weights_file
from leaflab.params import check_params
from leaflab.projects.safety import guard_inputs
from leaflab.sources import backgrounds, other_crops
from leaflab.sources.catalogue import describe, list_backgrounds, list_other_crops, list_photos
from leaflab.sources.listing import Listing, digest_file
from leaflab.sources.remote import Locator
from leaflab.sources.rollback import TableHistory
from leaflab.sources.stage import FetchSettings
from leaflab.split.record import restore_record
from leaflab.split.stage import SplitSettings
from leaflab.tracking.marks import keep_marks
from leaflab.training.stage import TrainSettings, with_chosen_model
from pipeline import main
from pipeline.teacher import copy_earlier_models


def run(params: Params, workspace: Workspace) -> None:
    keep_marks(workspace)
    guard_inputs(params, workspace)
    check_params(params)
    restore_record(workspace)
    settings, split, data = FetchSettings.read(params), SplitSettings.read(params), workspace.data
    if (device := TrainSettings.read(params).device) not in ("auto", "cpu"):
        choose_device(device)  # now, since DVC removes the last weights as training starts
    typed = split.split.file
    digest = digest_file("split.file", workspace.resolve(typed), workspace) if typed else "none"
    write_text(data / "split-file.digest", digest)
    for stage, entry in read_params(Path("dvc.yaml"))["stages"].items():
        if f"data/code/{stage}.digest" in entry.get("deps", ()):
            script = Path(__file__).with_name(f"{stage}.py")
            write_text(data / "code" / f"{stage}.digest", code_digest(script))

    if table := settings.labels.corrections:
        TableHistory(workspace.resolve(table), workspace.cache).keep_what_was_lost()
    locator = Locator.open(workspace, settings.mirror)
    listing = list_photos(settings, locator)
    params = with_chosen_model(params, split.field.train and any(p.field for p in listing.photos))
    _write_listing(listing, params, locator)
    training = TrainSettings.read(params)
    write_text(data / "model.json", training.model_dump_json(indent=2))
    copy_earlier_models(params, workspace)
    mirror = workspace.resolve(settings.mirror) if settings.mirror else None
    file = _pretrained_file(training, mirror, workspace) if training.recipe.pretrained else None
    digest = digest_file("the pretrained weights", file, workspace) if file else "none"
    write_text(data / "pretrained.digest", digest)


def _write_listing(listing: Listing, params: Params, locator: Locator) -> None:
    """With the backgrounds and the mask network that composites need."""
    settings, composite = FetchSettings.read(params), CompositeSettings.read(params)
    workspace, data = locator.workspace, locator.workspace.data
    locations, credits = dict(listing.locations), list(listing.credits)
    scenes: list[PhotoFile] = []
    weights: list[MaskWeights] = []
    if composite.backgrounds:
        scenes, folder, more = list_backgrounds(settings.dataset, composite.folder, locator)
        locations[backgrounds.SOURCE.name] = folder
        credits += more
        if any(not (photo.mask or photo.field) for photo in listing.photos):
            network = SegmentSettings.read(params).network
            locations[LOCATION] = weights_file(network, locator)
            digest = digest_file(network, locations[LOCATION], workspace)
            weights.append(MaskWeights(network=network, digest=digest))
    if settings.other_crops:
        locations[other_crops.SOURCE] = workspace.resolve(settings.other_crops)
    write_table(data / "other-crops.jsonl", list_other_crops(settings, listing, workspace))
    dataset = describe(settings, credits, workspace)
    listing.save(data)
    dataset.save(data / "dataset.json")
    write_table(data / "backgrounds.jsonl", scenes)
    write_table(data / "mask-weights.jsonl", weights)
    write_text(data / "composite-settings.json", composite.model_dump_json())
    write_text(data / "locations.json", json.dumps(locations, indent=2, default=str))
    print(f"{dataset.name}{' (synthetic)' * dataset.synthetic}: {listing.summary()}")


def _pretrained_file(
    training: TrainSettings, mirror: Path | None, workspace: Workspace
) -> Path | None:
    """Asking the network takes seconds of imports, so its answer is remembered."""
    code = (workspace.data / "code" / "train.digest").read_text()
    mirrored = sorted(mirror.glob("weights/*")) if mirror else []
    question = repr((training.network, training.options, code, mirrored))
    memo = workspace.cache / "pretrained" / f"{digest_of(question.encode())}.json"
    answer = remembered(memo)
    if not answer or (answer["file"] and not Path(answer["file"]).exists()):
        from leaflab.models.pretrained import pretrained_file

        file = pretrained_file(training.network, training.options, mirror)
        answer = {"file": str(file or "")}
        write_text(memo, json.dumps(answer))
    return Path(answer["file"]) if answer["file"] else None


if __name__ == "__main__":
    main(run)
