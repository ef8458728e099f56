"""`leaflab gather`: all that runs download, in one folder to use as `mirror`."""

import argparse
import shutil
from pathlib import Path

from leaflab.data.sources import backgrounds
from leaflab.data.sources.archives import building
from leaflab.data.sources.catalogue import find_dataset
from leaflab.data.sources.remote import Locator, Source
from leaflab.data.sources.u2net_weights import weights_file, weights_source
from leaflab.files import atomic_path
from leaflab.models.pretrained import gather_weights
from leaflab.settings.base import read_params
from leaflab.settings.composite import CompositeSettings
from leaflab.settings.fetch import FetchSettings
from leaflab.settings.segment import SegmentSettings
from leaflab.settings.train import TrainSettings
from leaflab.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where to put it; what is there stays")
    parser.add_argument("--dataset", nargs="+", help="instead of the one in params.yaml")
    parser.add_argument("--model", nargs="+", help="instead of the one in params.yaml")


def run(arguments: argparse.Namespace) -> None:
    params, mirror = read_params(), arguments.folder.expanduser().resolve()
    settings, composite = FetchSettings.read(params), CompositeSettings.read(params)
    entries = [find_dataset(name) for name in arguments.dataset or [settings.dataset]]
    models = [
        TrainSettings.read({**params, "model": name})
        for name in arguments.model or [params.get("model")]
    ]
    # `mirror` is passed over: it may already name the folder that is being filled.
    locator = Locator(Workspace.current(), None)
    sources = [source for entry in entries for source in entry.sources]
    if composite.backgrounds and not all(entry.drawn_backgrounds for entry in entries):
        sources += [] if composite.folder else [backgrounds.SOURCE]
        _gather_mask_weights(SegmentSettings.read(params).network, locator, mirror)
    for source in sources:
        _gather(source, locator, mirror)
    for model in models:
        gather_weights(model.network, model.options, mirror)
    print(f"Copy {mirror} to the other host, and set mirror to it there.")


def _gather(source: Source, locator: Locator, mirror: Path) -> None:
    with building(mirror / source.name) as scratch:
        if scratch:
            shutil.copytree(locator.folder(source), scratch, dirs_exist_ok=True)


def _gather_mask_weights(network: str, locator: Locator, mirror: Path) -> None:
    """A file, not a folder: both networks share theirs."""
    source = weights_source(network)
    target = mirror / source.name / source.holds[0]
    if not target.exists():
        with atomic_path(target) as scratch:
            shutil.copyfile(weights_file(network, locator), scratch)
