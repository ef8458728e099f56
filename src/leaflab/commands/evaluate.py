"""`leaflab evaluate MODEL PHOTOS --output DIR`: score a model on labelled photos, in no project."""

import argparse
import importlib.util
import tempfile
from collections.abc import Iterable
from pathlib import Path

from leaflab.commands.model_argument import add_model_argument, open_model
from leaflab.commands.review import add_label_arguments, label_changes
from leaflab.core.errors import LeaflabError
from leaflab.core.files import own_output
from leaflab.core.tables import TABLE_SUFFIXES, read_rows
from leaflab.core.workspace import Workspace

OUTPUTS = ("report.html", "metrics.json", "predictions.csv", "per-class.csv", "per-site.csv")
_MAP_HEADINGS = {"from": ("from", "label", "name"), "to": ("to", "class", "disease")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "photos",
        metavar="PHOTOS",
        nargs="+",
        type=Path,
        help="folders or zips, each of them a site",
    )
    add_label_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="the folder for the report and tables",
    )
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="THEIRS=ITS",
        help="a class of the photos and the model's name for it, or a table headed from and to",
    )
    parser.add_argument(
        "--robustness", action="store_true", help="also score a sample under camera changes"
    )


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("sklearn") is None:
        raise LeaflabError("evaluating needs scikit-learn: install leaflab's `train` extra")
    from leaflab.evaluation.elsewhere import Request, evaluate, read_for
    from leaflab.evaluation.robustness import MOST

    folders = [folder.expanduser().resolve() for folder in arguments.photos]
    output = arguments.output.expanduser().resolve()
    if any(output.is_relative_to(folder) for folder in folders):
        raise LeaflabError("--output lies among the photos, where its tables would pass for labels")
    if output.is_file():
        raise LeaflabError(f"--output names a folder, but {output} is a file")
    renamed = _renamed(arguments.map)
    changes = label_changes(arguments)
    predictor = open_model(arguments.model)
    request = Request(arguments.model, folders, output, renamed, MOST * arguments.robustness)
    with (
        own_output(*(output / name for name in OUTPUTS)),
        tempfile.TemporaryDirectory(prefix="leaflab-") as scratch,
    ):
        workspace = Workspace(Path(scratch), data=Path(scratch))
        listing = read_for(predictor.info, folders, changes, workspace)
        if not listing.photos:
            raise LeaflabError(
                "none of the photos has a label; put them in a folder for each class, or name a "
                "table with --labels"
            )
        print(evaluate(predictor, listing, request, workspace))


def _renamed(entries: Iterable[str]) -> dict[str, str]:
    pairs = []
    for entry in entries:
        if entry.lower().endswith(TABLE_SUFFIXES):
            rows = read_rows(Path(entry).expanduser(), _MAP_HEADINGS, _MAP_HEADINGS)
            pairs += [
                (row.cells["from"], row.cells["to"]) for row in rows if all(row.cells.values())
            ]
        elif "=" in entry:
            pairs.append(entry.partition("=")[::2])
        else:
            raise LeaflabError(f"--map takes THEIRS=ITS or a table, not '{entry}'")
    renamed: dict[str, str] = {}
    for old, new in pairs:
        if renamed.setdefault(old, new) != new:
            raise LeaflabError(f"--map gives '{old}' two names: '{renamed[old]}' and '{new}'")
    return renamed
