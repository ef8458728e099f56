"""The data sets by name. A new one is an entry here, and a reader if its layout is new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from leaflab.core.errors import unknown_name
from leaflab.core.workspace import Workspace
from leaflab.sources import bracol, plantdoc, plantvillage
from leaflab.sources.demo import demo_folder, read_demo
from leaflab.sources.listing import Listing
from leaflab.sources.own import read_own
from leaflab.sources.remote import Locator, Source
from leaflab.sources.stage import OWN, FetchSettings


@dataclass(frozen=True)
class Entry:
    read: Callable[[FetchSettings, Locator], Listing]
    sources: Sequence[Source] = ()
    # Only a synthetic data set, which also has its masks, draws its backgrounds.
    drawn_backgrounds: Callable[[Workspace], Path] | None = None


def _crop(prefix: str) -> Entry:
    return Entry(
        lambda _, locator: plantvillage.read_plantvillage(locator, prefix),
        [plantvillage.SOURCE, plantdoc.SOURCE],
    )


def _read_own(settings: FetchSettings, locator: Locator) -> Listing:
    workspace = locator.workspace
    return read_own(workspace.resolve(str(settings.photos)), settings.labels, workspace)


DATASETS = {
    "demo": Entry(
        lambda settings, locator: read_demo(settings.labels.severity.limits, locator.workspace),
        drawn_backgrounds=lambda workspace: demo_folder(workspace) / "backgrounds",
    ),
    OWN: Entry(_read_own),
    "tomato": _crop("Tomato"),
    "grape": _crop("Grape"),
    "maize": _crop("Corn"),
    "pepper": _crop("Pepper"),
    "apple": _crop("Apple"),
    "plantvillage": _crop(""),
    "coffee": Entry(lambda _, locator: bracol.read_bracol(locator), [bracol.SOURCE]),
    "plantdoc": Entry(lambda _, locator: plantdoc.read_plantdoc(locator), [plantdoc.SOURCE]),
}


def find_dataset(name: str) -> Entry:
    if name not in DATASETS:
        raise unknown_name("dataset", name, DATASETS)
    return DATASETS[name]
