"""`leaflab score MODEL PHOTOS --output trial.xlsx`"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from leaflab.commands.model_argument import add_model_argument, open_model
from leaflab.commands.predict import find_photos, save_overlay, with_progress
from leaflab.core.errors import LeaflabError
from leaflab.core.files import own_output
from leaflab.core.names import some
from leaflab.core.threads import map_in_order
from leaflab.inference.prediction import Prediction
from leaflab.trials.plots import Place, lay_out
from leaflab.trials.workbook import write_trial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("photos", metavar="PHOTOS", type=Path, help="the trial's folder")
    parser.add_argument(
        "--plots",
        type=Path,
        metavar="TABLE",
        help="each photo's plot and date (default: its folders)",
    )
    parser.add_argument("--output", "-o", type=Path, default=Path("trial.xlsx"), metavar="FILE")
    parser.add_argument("--overlays", type=Path, metavar="FOLDER", help="draw the lesions here")


def run(arguments: argparse.Namespace) -> None:
    root, output, overlays = arguments.photos, arguments.output, arguments.overlays
    if output.suffix.lower() != ".xlsx" or output.is_dir():
        raise LeaflabError(f"--output must name an Excel file, such as trial.xlsx, not {output}")
    photos = _photos_in(root)
    layout = lay_out(root, photos, arguments.plots)
    predictor = open_model(arguments.model)
    if overlays and not predictor.info.lesions:
        raise LeaflabError("--overlays needs a model that learned from lesion masks")
    unread = []

    def answer(photo: str) -> list[Prediction]:
        found = predictor.predict_leaves(root / photo, lesion_map=bool(overlays), split=True)
        for leaf in found if overlays else ():
            save_overlay(leaf, overlays)
        return [replace(leaf, path=photo) for leaf in found]

    def leaves() -> Iterator[tuple[Place | None, Prediction]]:
        for found in with_progress(map_in_order(answer, photos), len(photos)):
            if found[0].error:
                unread.append(found[0].path)
            yield from ((layout.places.get(str(leaf.path)), leaf) for leaf in found)
        for name, place in layout.absent.items():
            yield place, Prediction("error", name, error="in the table, but not in the folder")

    with own_output(output):
        output.parent.mkdir(parents=True, exist_ok=True)  # a bad path fails before the work
        tallies = write_trial(output, leaves(), layout, predictor.info)
    scored = sum(tally.diseased.count for tally in tallies.values())
    dates = f" on {len({place.when for place in tallies} - {None})} dates" * layout.dated
    print(
        f"{output}: {scored} leaves scored and {sum(t.declined for t in tallies.values())} "
        f"declined, in {len({place.plot for place in tallies})} plots{dates}"
    )
    for names, fault in (
        (
            [photo for photo in photos if photo not in layout.places],
            "not in the table, so in no plot",
        ),
        (layout.absent, "in the table, but not in the folder"),
        (unread, "could not be read"),
    ):
        if names:
            print(f"{len(names)} {fault}: {some(map(repr, names))}")


def _photos_in(root: Path) -> list[str]:
    if not root.is_dir():
        raise LeaflabError(f"there is no folder {root}")
    photos = []
    for found in find_photos([str(root)]):
        if isinstance(found, Prediction):
            raise LeaflabError(f"{found.path}: {found.error}")
        photos.append(Path(found).relative_to(root).as_posix())
    return photos
