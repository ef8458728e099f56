"""List the photos, backgrounds and mask weights of a run, downloading what is missing."""

import json
from pathlib import Path

from leaflab.data.masks.weights import LOCATION, MaskWeights
from leaflab.data.records import Dataset, PhotoFile, write_table
from leaflab.data.sources import backgrounds
from leaflab.data.sources.catalogue import find_dataset
from leaflab.data.sources.listing import digest_files
from leaflab.data.sources.remote import Locator
from leaflab.data.sources.u2net_weights import weights_file
from leaflab.errors import LeaflabError
from leaflab.files import write_text
from leaflab.models.names import check_network
from leaflab.settings.base import Params
from leaflab.settings.composite import CompositeSettings
from leaflab.settings.fetch import FetchSettings
from leaflab.settings.segment import SegmentSettings
from leaflab.settings.split import SplitSettings
from leaflab.settings.train import TrainSettings
from leaflab.settings.whole import check_params
from leaflab.workspace import Workspace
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
