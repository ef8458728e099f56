"""The data sets by name. A new one is an entry here, and a reader if its layout is new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leaflab.core.errors import unknown_name
from leaflab.core.records import Credit, Dataset, PhotoFile
from leaflab.core.workspace import Workspace
from leaflab.sources import backgrounds, bracol, plantdoc, plantvillage
from leaflab.sources.corrections import with_corrections
from leaflab.sources.demo import demo_folder, read_demo
from leaflab.sources.lesion_masks import masked, with_masks
from leaflab.sources.listing import Listing
from leaflab.sources.other_crops import built_in_other_crops, own_other_crops
from leaflab.sources.own import check_for_training, read_photos
from leaflab.sources.remote import Locator, Source
from leaflab.sources.stage import OWN, FetchSettings


@dataclass(frozen=True)
class Entry:
    read: Callable[[FetchSettings, Locator], Listing]
    sources: Sequence[Source] = ()
    crop: str | None = None
    # Only a synthetic data set, which also has its masks, draws its backgrounds.
    drawn_backgrounds: Callable[[Workspace], Path] | None = None
    other_crops: Callable[[Listing, Workspace], list[PhotoFile]] | None = None


def _crop(crop: str | None, prefix: str) -> Entry:
    return Entry(
        lambda _, locator: plantvillage.read_plantvillage(locator, prefix),
        [plantvillage.SOURCE, plantdoc.SOURCE],
        crop,
        other_crops=partial(built_in_other_crops, prefix) if prefix else None,
    )


def _read_own(settings: FetchSettings, locator: Locator) -> Listing:
    workspace = locator.workspace
    return read_photos(list(map(workspace.resolve, settings.folders)), settings.labels, workspace)


DATASETS = {
    "demo": Entry(
        lambda settings, locator: read_demo(settings.labels.severity.limits, locator.workspace),
        drawn_backgrounds=lambda workspace: demo_folder(workspace) / "backgrounds",
    ),
    OWN: Entry(_read_own),
    "tomato": _crop("tomato", "Tomato"),
    "grape": _crop("grape", "Grape"),
    "maize": _crop("maize", "Corn"),
    "pepper": _crop("pepper", "Pepper"),
    "apple": _crop("apple", "Apple"),
    "plantvillage": _crop(None, ""),
    "coffee": Entry(lambda _, locator: bracol.read_bracol(locator), [bracol.SOURCE], "coffee"),
    "plantdoc": Entry(lambda _, locator: plantdoc.read_plantdoc(locator), [plantdoc.SOURCE]),
}


def find_dataset(name: str) -> Entry:
    if name not in DATASETS:
        raise unknown_name("dataset", name, DATASETS)
    return DATASETS[name]


def list_photos(settings: FetchSettings, locator: Locator, corrected: bool = True) -> Listing:
    """The data set as it trains, or with the labels that it came with, however few."""
    entry = find_dataset(settings.dataset)
    settings.refuse_leftovers()
    listing = entry.read(settings, locator)
    labels, workspace = settings.labels, locator.workspace
    if corrected and labels.corrections:
        listing = with_corrections(listing, workspace.resolve(labels.corrections), labels)
    if corrected and settings.photos:
        check_for_training(listing, labels)
    if not labels.lesions:
        return masked(listing, {})
    if corrected and labels.masks:
        listing = with_masks(listing, workspace.resolve(labels.masks), workspace)
    return listing


def list_backgrounds(
    dataset: str, own_folder: str | None, locator: Locator
) -> tuple[list[PhotoFile], Path, list[Credit]]:
    """Photos to paste leaves on, their folder, and whom to credit."""
    workspace, credits = locator.workspace, []
    if own_folder:
        folder = workspace.resolve(own_folder)
    elif drawn := find_dataset(dataset).drawn_backgrounds:
        folder = drawn(workspace)
    else:
        folder, credits = locator.folder(backgrounds.SOURCE), [backgrounds.CREDIT]
    return backgrounds.list_backgrounds(folder, workspace), folder, credits


def list_other_crops(
    settings: FetchSettings, listing: Listing, workspace: Workspace
) -> list[PhotoFile]:
    if settings.other_crops:
        return own_other_crops(workspace.resolve(settings.other_crops), listing, workspace)
    built_in = find_dataset(settings.dataset).other_crops
    return built_in(listing, workspace) if built_in else []


def describe(settings: FetchSettings, credits: Sequence[Credit], workspace: Workspace) -> Dataset:
    """Own photos are named after their first folder, so that a further site renames nothing."""
    entry, name = find_dataset(settings.dataset), settings.dataset
    if settings.photos:
        first = workspace.resolve(settings.folders[0])
        name = settings.name or (first.name if first.is_dir() else first.stem)
    synthetic, crop = entry.drawn_backgrounds is not None, settings.crop or entry.crop
    return Dataset(name=name, synthetic=synthetic, credits=tuple(credits), crop=crop)
