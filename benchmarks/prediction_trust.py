"""When a tomato model answers, and how often it is then right.

    python benchmarks/prediction_trust.py RUN DATA [--model FILE] [--tuning] [--changed N]

RUN holds the data/ and results/ of a finished run; DATA holds not-leaves/, plantvillage/ and
plantdoc/. The rule for declining was chosen on the photos that --tuning shows: the validation
parts, crops other than apple and grape, and every second everyday scene. Without it, the figures
are for the rest. Make the run with field.py, which keeps apple and grape from it.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leaflab.core.pixels import load_photo
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.inference.camera import CAMERA_CHANGES, CAMERA_WORDS, blurred, relit
from leaflab.inference.prediction import Prediction
from leaflab.inference.predictor import Predictor

RUINED = {
    "a blur of 4 pixels": lambda p: blurred(p, 4),
    "85 % less light": lambda p: relit(p, 0.15),
}


def share(answers: Sequence[Prediction], status: str) -> float:
    return float(np.mean([answer.status == status for answer in answers]))


def statuses(answers: Sequence[Prediction]) -> str:
    reasons = Counter(answer.reason for answer in answers if answer.reason)
    shares = f"ok {share(answers, 'ok'):.1%}, unknown {share(answers, 'unknown'):.1%}"
    return f"{len(answers)} photos, {shares} {dict(reasons.most_common())}"


def spread(items: Sequence, limit: int) -> list:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(limit, len(items))).astype(int)]


def report_part(predictor: Predictor, files: list[Path], truth: list[str], changed: int) -> None:
    answers = list(predictor.predict_many(files))
    right = np.array([answer.disease for answer in answers]) == truth
    status = np.array([answer.status for answer in answers])
    held = np.array([name in answer.shortlist for name, answer in zip(truth, answers, strict=True)])
    names = np.array([len(answer.shortlist) for answer in answers])
    print(f"  {statuses(answers)}, kinds {dict(Counter(answer.kind for answer in answers))}")
    among_ok = right[status == "ok"].sum() / max(1, (status == "ok").sum())
    print(f"  right {right.mean():.1%}, among ok {among_ok:.1%}")
    for which, rows in (("all", status != "error"), ("unsure", status == "unsure")):
        if rows.any():
            length = names[rows].mean()
            print(f"  shortlist, {which}: holds {held[rows].mean():.1%} with {length:.2f} names")
    chosen = spread(range(len(files)), changed)
    pixels = [load_photo(files[index], predictor.info.photo_size) for index in chosen]
    before = share([answers[index] for index in chosen], "ok") if chosen else 0
    for name, change in CAMERA_CHANGES.items() if pixels else ():
        after = list(predictor.predict_many(map(change, pixels)))
        cost = 100 * (before - share(after, "ok"))
        print(f"  {CAMERA_WORDS[name]} costs {cost:.1f} points of ok: {statuses(after)}")
    for words, change in RUINED.items() if pixels else ():
        after = list(predictor.predict_many(map(change, spread(pixels, 20))))
        print(f"  {words}: {statuses(after)}")


def strangers(data: Path, tuning: bool) -> dict[str, list[Path]]:
    def other_crops(folder: Path) -> list[Path]:
        return [
            file
            for file in sorted(folder.glob("*/*"))
            if not (name := file.parent.name.lower()).startswith("tomato")
            and name.startswith(("apple", "grape")) != tuning
        ]

    return {
        "not leaves": sorted((data / "not-leaves").iterdir())[0 if tuning else 1 :: 2],
        "other crops in the lab": other_crops(data / "plantvillage" / "raw" / "color"),
        "other crops in the field": other_crops(data / "plantdoc" / "train"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="in place of RUN/results/model.onnx")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--changed", type=int, default=120, help="photos for each camera change")
    parser.add_argument("--others", type=int, default=400, help="photos of other crops, each kind")
    arguments = parser.parse_args()
    run = arguments.run
    predictor = Predictor(arguments.model or run / "results" / "model.onnx")
    print(*predictor.info.kinds, sep="\n")
    store = PhotoStore.open(Workspace(run, run / "data"), predictor.info.photo_size)
    photos = read_table(run / "data" / "split.jsonl", PlacedPhoto)
    for part in ("val", "field_val") if arguments.tuning else ("test", "field"):
        if chosen := [photo for photo in photos if photo.split == part]:
            print(part)
            files = [store.file(photo) for photo in chosen]
            report_part(predictor, files, [photo.disease for photo in chosen], arguments.changed)
    for name, files in strangers(arguments.data, arguments.tuning).items():
        print(f"{name}: {statuses(list(predictor.predict_many(spread(files, arguments.others))))}")


if __name__ == "__main__":
    main()
