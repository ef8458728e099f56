"""`leaflab audit`: check a folder of photos without a project, and without writing into it."""

import argparse
import importlib.util
import tempfile
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.files import own_output
from leaflab.core.workspace import Workspace

_SECTIONS = ("labels", "audit")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, metavar="FOLDER", help="a folder or zip of photos")
    parser.add_argument("--labels", metavar="TABLE", help="a CSV or Excel table of labels")
    parser.add_argument("-o", "--output", type=Path, help="the page (default: <name>-audit.html)")
    parser.add_argument(
        "-S",
        dest="settings",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of params.yaml, such as labels.sheet=2024 or audit.min_side=64",
    )


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("great_expectations") is None:
        raise LeaflabError("the audit needs Great Expectations: install leaflab's `train` extra")
    from leaflab.audit.stage import AuditSettings
    from leaflab.audit.whole import audit
    from leaflab.core.records import Dataset
    from leaflab.core.settings import merged
    from leaflab.core.store import PhotoStore
    from leaflab.projects.template import default_params
    from leaflab.sources.own import read_own
    from leaflab.sources.stage import LabelSettings

    params = merged(default_params(), {"labels": {"file": arguments.labels}})
    params = merged(params, assigned(arguments.settings, _SECTIONS))
    labels, settings = LabelSettings.read(params), AuditSettings.read(params)
    photos = arguments.photos.expanduser().resolve()
    dataset = Dataset(name=photos.name if photos.is_dir() else photos.stem)
    page = _page(arguments.output, photos, dataset.name)
    here = Workspace.current()
    with own_output(page), tempfile.TemporaryDirectory(prefix="leaflab-") as scratch:
        # In a project, training reuses the decoded photos. Elsewhere nothing is left behind.
        in_project = (here.root / "dvc.yaml").exists() and not here.root.is_relative_to(photos)
        workspace = Workspace(here.root if in_project else Path(scratch), data=Path(scratch))
        for name in ("file", "names"):  # relative to where the user stands, not to the scratch
            if (typed := getattr(labels, name)) and (table := here.resolve(typed)).exists():
                labels = labels.model_copy(update={name: str(table)})
        listing = read_own(photos, labels, workspace)
        print(listing.summary())
        store = PhotoStore.open(workspace, settings.photo_size, listing.locations)
        audit(listing.photos, listing.left_out, listing.labels, dataset, settings, store, page)


def assigned(assignments: Sequence[str], sections: Sequence[str]) -> dict[str, Any]:
    """The changes that `-S NAME=VALUE` asks for, nested as in params.yaml."""
    from ruamel.yaml import YAML, YAMLError

    from leaflab.core.settings import merged

    params: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        keys = name.split(".")
        if not equals or keys[0] not in sections:
            raise unknown_name("setting", assignment, (f"{s}.NAME=VALUE" for s in sections))
        try:
            value = YAML(typ="safe", pure=True).load(text)
        except YAMLError:
            raise LeaflabError(f"the value of {name} needs quotes: {text}") from None
        params = merged(params, reduce(lambda inner, key: {key: inner}, reversed(keys), value))
    return params


def _page(chosen: Path | None, photos: Path, name: str) -> Path:
    page = (chosen or Path(f"{name}-audit.html")).expanduser().resolve()
    if page.suffix.lower() not in (".html", ".htm"):
        raise LeaflabError(f"--output is the page to write, so it ends in .html, unlike {page}")
    if not chosen and page.is_relative_to(photos):
        return Path(tempfile.mkdtemp(prefix="leaflab-"), page.name)
    return page
