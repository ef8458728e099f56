"""`leaflab gather`: all that runs download, in one folder to use as `mirror`."""

import argparse
import shutil
from pathlib import Path

from leaflab.app import runtime
from leaflab.composites.stage import CompositeSettings
from leaflab.core.files import atomic_path
from leaflab.core.settings import read_params
from leaflab.core.workspace import Workspace
from leaflab.masks.stage import SegmentSettings
from leaflab.masks.weights import weights_file, weights_source
from leaflab.models.pretrained import gather_weights
from leaflab.sources import backgrounds
from leaflab.sources.archives import building
from leaflab.sources.catalogue import find_dataset
from leaflab.sources.remote import Locator, Source
from leaflab.sources.stage import FetchSettings
from leaflab.training.stage import TrainSettings, chosen_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="where to put it; what is there stays")
    parser.add_argument("--dataset", nargs="+", help="instead of the one in params.yaml")
    parser.add_argument("--model", nargs="+", help="instead of the one in params.yaml")


def run(arguments: argparse.Namespace) -> None:
    params, mirror = read_params(), arguments.folder.expanduser().resolve()
    settings, composite = FetchSettings.read(params), CompositeSettings.read(params)
    entries = [find_dataset(name) for name in arguments.dataset or [settings.dataset]]
    # Which of an `auto` pair trains depends on the photos, so the other host gets both.
    typed = arguments.model or [params.get("model")]
    choices = [chosen_models({**params, "model": name}) for name in typed]
    names = dict.fromkeys(name for choice in choices for name in (choice.lab, choice.field))
    models = [TrainSettings.read({**params, "model": name}) for name in names]
    # `mirror` is passed over: it may already name the folder that is being filled.
    locator = Locator(Workspace.current(), None)
    sources = [runtime.SOURCE, *(source for entry in entries for source in entry.sources)]
    if composite.backgrounds and not all(entry.drawn_backgrounds for entry in entries):
        sources += [] if composite.folder else [backgrounds.SOURCE]
        _gather_mask_weights(SegmentSettings.read(params).network, locator, mirror)
    for source in sources:
        _gather(source, locator, mirror)
    for model in models:
        gather_weights(model.network, model.options, mirror)
    print(f"Copy {mirror} to the other host, and set mirror to it there.")


def _gather(source: Source, locator: Locator, mirror: Path) -> None:
    if (mirror / source.name).exists():  # the user's own copy, perhaps, which is never remade
        return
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
