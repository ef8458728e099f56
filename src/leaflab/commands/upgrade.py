"""`leaflab upgrade`: bring a project up to the installed leaflab, showing the changes first."""

import argparse
import importlib.util
import subprocess
import sys
from pathlib import Path

from leaflab import __version__
from leaflab.core.errors import LeaflabError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=Path(), type=Path, metavar="DIR")
    parser.add_argument("--dry-run", action="store_true", help="only show what would change")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask at a terminal")


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("dvc") is None:
        raise LeaflabError("a project needs DVC and PyTorch: install leaflab's `train` extra")
    from leaflab.projects.upgrade import Upgrade

    root = arguments.folder.expanduser().resolve()
    steps = Upgrade(root).steps()
    if not steps:
        print(f"This project is up to date with leaflab {__version__}.")
        return
    print(f"The upgrade to leaflab {__version__} will:")
    print("\n".join(f"  {step.words}" for step in steps if step.words) or "  update its records")
    asks = sys.stdin.isatty() and not arguments.yes
    if arguments.dry_run or (
        asks and input("Go on? [Y/n] ").lower().strip() not in ("", "y", "yes")
    ):
        print("Nothing was changed.")
        return
    for step in steps:
        step.do()
    # A queued experiment gets only the files that git tracks.
    files = [name for step in steps for name in step.files]
    subprocess.run(["git", "update-index", "--add", "--remove", "--", *files], cwd=root)
    print('Done. Keep it with `git commit -m "Upgrade leaflab"`. The next run trains again.')
