"""The `leaflab` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from leaflab import __version__
from leaflab.core.errors import plain_errors

COMMANDS = {
    "init": "make a new project",
    "upgrade": "bring a project made by an older leaflab up to date",
    "audit": "check a folder of photos, without DVC",
    "review": "label new photos and correct wrong labels, in a browser",
    "gather": "collect what a run downloads, for a host without internet",
    "study": "train the rows of a study and write its tables",
    "compare": "say whether two runs or models differ, on photos that neither learned from",
    "evaluate": "score a model on any labelled photos",
    "predict": "answer for photos or folders of photos",
    "score": "score a field trial's photos, plot by plot",
    "serve": "serve a model as a JSON endpoint and a page for phones",
    "app": "write a page for phones that runs a model without a network",
}


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="leaflab")
    parser.add_argument("--version", action="version", version=f"leaflab {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported: `predict` must start fast and needs no torch.
        if words[:1] == [name]:
            command = importlib.import_module(f"leaflab.commands.{name}")
            command.add_arguments(subparser)
    arguments = parser.parse_args(words)
    with plain_errors():
        command.run(arguments)
