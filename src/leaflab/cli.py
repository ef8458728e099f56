"""The `leaflab` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from leaflab.core.errors import plain_errors

COMMANDS = {
    "predict": "answer for photos or folders of photos",
    "serve": "serve a model as a JSON endpoint and a page for phones",
    "audit": "check a folder of photos, without DVC",
    "init": "make a new project",
    "gather": "collect what a run downloads, for a host without internet",
}


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="leaflab")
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
