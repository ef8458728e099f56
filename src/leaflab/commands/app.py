"""`leaflab app MODEL --output DIR`"""

import argparse
import importlib.util
from dataclasses import replace
from pathlib import Path

from leaflab.app.assembly import describe
from leaflab.app.offline import write_folder, write_single_file
from leaflab.app.runtime import read_runtime
from leaflab.app.words import WORDS_HELP, read_words
from leaflab.commands.model_argument import add_model_argument, open_model
from leaflab.core.errors import LeaflabError
from leaflab.core.workspace import Workspace
from leaflab.inference.predictor import Predictor
from leaflab.sources.remote import Locator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a folder, or with --single-file a file"
    )
    parser.add_argument(
        "--single-file", action="store_true", help="one HTML file that opens by double click"
    )
    parser.add_argument(
        "--full-precision", action="store_true", help="take MODEL itself, not its int8 copy"
    )
    parser.add_argument("--words", type=Path, metavar="TABLE", help=WORDS_HELP)
    parser.add_argument("--mirror", metavar="FOLDER", help="instead of the one in params.yaml")


def run(arguments: argparse.Namespace) -> None:
    output = _output(arguments.output.expanduser(), arguments.single_file)
    given = open_model(arguments.model)
    words = read_words(arguments.words, given.info)
    workspace = Workspace.current()
    runtime = read_runtime(Locator.open(workspace, arguments.mirror or _mirror_of(workspace)))
    predictor = given if arguments.full_precision else _int8_copy(arguments.model, given) or given
    description = describe(predictor, words) | {"failed_gates": given.failed_gates}
    write = write_single_file if arguments.single_file else write_folder
    size = write(output, predictor.file.read_bytes(), description, runtime)

    which = "" if predictor is given else "the int8 copy of "
    print(f"Wrote {output} ({size / 1e6:.1f} MB) with {which}{arguments.model}.")
    if arguments.single_file:
        print("It opens by double click, and needs no network.")
    else:
        print("Publish the folder at an https:// address, and open that once on each phone.")


def _output(typed: Path, single_file: bool) -> Path:
    """A single file that is given a folder goes into it."""
    is_page = typed.suffix.lower() in (".html", ".htm") and not typed.is_dir()
    if is_page and not single_file:
        raise LeaflabError(f"--output {typed} names a page: add --single-file, or name a folder")
    if typed.is_file() and not is_page:
        raise LeaflabError(f"--output {typed} is a file; name a folder or an .html file")
    return typed / "index.html" if single_file and not is_page else typed


def _mirror_of(workspace: Workspace) -> str | None:
    params = workspace.root / "params.yaml"
    # An install that only predicts can't read a project's settings.
    if not params.is_file() or not importlib.util.find_spec("pydantic"):
        return None
    from leaflab.core.settings import read_params

    mirror = read_params(params).get("mirror")
    return str(mirror) if mirror else None


def _int8_copy(address: str, model: Predictor) -> Predictor | None:
    """Export keeps one only where it passed. One that another model left behind is not taken."""
    file: Path | None = model.file.parent / "int8" / model.file.name
    if address.startswith("models:/"):
        from leaflab.tracking.registry import int8_file

        file = int8_file(address)
    if file is None or not file.is_file():
        return None
    copy = Predictor(file)
    # The copy has its own calibration, and all else in common.
    return copy if replace(copy.info, kinds=model.info.kinds) == model.info else None
