"""List the photos, backgrounds and mask weights of a run, downloading what is missing."""

import json
from pathlib import Path

from leaflab.composites.stage import CompositeSettings
from leaflab.core.code import code_digest
from leaflab.core.errors import LeaflabError
from leaflab.core.files import write_text
from leaflab.core.records import Dataset, PhotoFile, write_table
from leaflab.core.settings import Params
from leaflab.core.workspace import Workspace
from leaflab.masks.stage import LOCATION, MaskWeights, SegmentSettings
from leaflab.masks.weights import weights_file
from leaflab.models.names import check_network
from leaflab.params import check_params
from leaflab.sources import backgrounds
from leaflab.sources.catalogue import find_dataset
from leaflab.sources.listing import digest_files
from leaflab.sources.remote import Locator
from leaflab.sources.stage import FetchSettings
from leaflab.split.stage import SplitSettings
from leaflab.training.stage import TrainSettings
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    check_params(params)
    check_network(TrainSettings.read(params).network)
    settings, composite = FetchSettings.read(params), CompositeSettings.read(params)
    entry = find_dataset(settings.dataset)
    settings.refuse_leftovers()
    # DVC can't depend on a file that a setting may leave unset, so its digest stands in for it.
    typed = SplitSettings.read(params).split.file
    split_digest = _digest("split.file", workspace.resolve(typed), workspace) if typed else "none"
    locator = Locator.open(workspace, settings.mirror)
    listing = entry.read(settings, locator)
    locations, credits = dict(listing.locations), list(listing.credits)

    scenes: list[PhotoFile] = []
    weights: list[MaskWeights] = []
    if composite.backgrounds:
        if composite.folder:
            folder = workspace.resolve(composite.folder)
        elif entry.drawn_backgrounds:
            folder = entry.drawn_backgrounds(workspace)
        else:
            folder = locator.folder(backgrounds.SOURCE)
            credits.append(backgrounds.CREDIT)
        scenes = backgrounds.list_backgrounds(folder, workspace)
        locations[backgrounds.SOURCE.name] = folder
        if any(not (photo.mask or photo.field) for photo in listing.photos):
            network = SegmentSettings.read(params).network
            locations[LOCATION] = weights_file(network, locator)
            digest = _digest(network, locations[LOCATION], workspace)
            weights.append(MaskWeights(network=network, digest=digest))

    data = workspace.data
    write_table(data / "listing.jsonl", sorted(listing.photos, key=lambda p: (p.source, p.path)))
    write_table(data / "unlisted.jsonl", sorted(listing.left_out, key=lambda p: (p.path, p.reason)))
    write_table(data / "backgrounds.jsonl", scenes)
    write_table(data / "mask-weights.jsonl", weights)
    listing.labels.save(data / "labels.json")
    synthetic = entry.drawn_backgrounds is not None
    name = _name(settings, workspace)
    Dataset(name=name, synthetic=synthetic, credits=tuple(credits)).save(data / "dataset.json")
    write_text(data / "locations.json", json.dumps(locations, indent=2, default=str))
    write_text(data / "split-file.digest", split_digest)
    for script in Path(__file__).parent.glob("[a-z]*.py"):
        write_text(data / "code" / f"{script.stem}.digest", code_digest(script))
    print(
        f"{name}: {len(listing.photos)} {'synthetic ' * synthetic}photos in "
        f"{len(listing.labels.classes)} classes, {len(listing.left_out)} files left out"
    )


def _digest(what: str, file: Path, workspace: Workspace) -> str:
    digests, unreadable = digest_files(file.parent, [file.name], workspace)
    if unreadable:
        raise LeaflabError(f"{what}: {file} {unreadable[0].reason}")
    return digests[file.name]


def _name(settings: FetchSettings, workspace: Workspace) -> str:
    if settings.photos is None:
        return settings.dataset
    photos = workspace.resolve(settings.photos)
    return settings.name or (photos.name if photos.is_dir() else photos.stem)


if __name__ == "__main__":
    main(run)
