"""`leaflab compare`: whether two runs or models differ, on photos that neither learned from."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from leaflab.commands.model_argument import open_model
from leaflab.core.errors import LeaflabError
from leaflab.core.likeness import seen_before
from leaflab.core.records import Labels, PlacedPhoto, read_table
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.evaluation.scores import HELD_OUT_PARTS, answer_all
from leaflab.studies.runs import find_run, read_answers
from leaflab.tasks.task import UNLABELLED, all_tasks, tasks_of
from leaflab.tracking.client import connect
from leaflab.tracking.paired import paired
from leaflab.tracking.store import Store

Answer = Mapping[str, str]  # a row of predictions.csv
_VALIDATION = {"test": "val", "field": "field_val"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = "a run's name or id, models:/<name>@champion, or an ONNX file"
    parser.add_argument("first", metavar="A", help=kinds)
    parser.add_argument("second", metavar="B", help="the same for what it is compared with")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> None:
    workspace = Workspace.current()
    first, second = (_answers(typed, workspace) for typed in (arguments.first, arguments.second))
    found = list(differences(first, second))
    if not found:
        raise LeaflabError(
            "no labelled photo was held out by both; train them on one split, or score both on "
            "new photos with `leaflab evaluate`"
        )
    if arguments.format == "json":
        print(json.dumps(found, indent=2))
        return
    print(f"A: {arguments.first}\nB: {arguments.second}")
    for each in found:
        better = "A is better" if each["difference"] > 0 else "B is better"
        print(
            f"{HELD_OUT_PARTS[each['part']]}, {each['task']}, {each['photos']} photos of "
            f"{each['leaves']} leaves: A {each['a']:.1%}, B {each['b']:.1%}, difference "
            f"{100 * each['difference']:+.1f} points (95 % interval {100 * each['low']:+.1f} to "
            f"{100 * each['high']:+.1f}, p = {each['p']:.2g}): "
            f"{better if each['p'] < 0.05 else 'no clear difference'}"
        )


def differences(first: Sequence[Answer], second: Sequence[Answer]) -> Iterator[dict[str, Any]]:
    """In accuracy, for each part and task. A photo whose label differs between them is left out."""
    common = list(_held_out_by_both(first, second))
    for part in HELD_OUT_PARTS:
        for task in all_tasks():
            said = f"predicted_{task}"
            pairs = [
                (a, b)
                for where, a, b in common
                if where == part and said in a and said in b and a[task] and a[task] == b[task]
            ]
            if pairs:
                ours, theirs = ([p[side][said] == p[side][task] for p in pairs] for side in (0, 1))
                leaves = [a["group"] for a, _ in pairs]
                counts = {"photos": len(pairs), "leaves": len(set(leaves))}
                figures = {
                    "a": fmean(ours),
                    "b": fmean(theirs),
                    **paired(ours, theirs, leaves)._asdict(),
                }
                yield {"part": part, "task": task, **counts, **figures}


def _held_out_by_both(
    first: Sequence[Answer], second: Sequence[Answer]
) -> Iterator[tuple[str, Answer, Answer]]:
    """A photo counts as validation if it did for either, and never if only one saw its leaf."""
    key = "digest" if "digest" in first[0] and "digest" in second[0] else "path"
    seen = [
        {each["group"] for each in side if each["split"] == "train"} for side in (first, second)
    ]
    others = {answer[key]: answer for answer in second}
    for a in first:
        b = others.get(a[key])
        if b is None or "train" in (a["split"], b["split"]):
            continue
        if (a["group"] in seen[0]) == (b["group"] in seen[1]):
            part = a["split"]
            yield part if part == b["split"] else _VALIDATION.get(part, part), a, b


def _answers(typed: str, workspace: Workspace) -> Sequence[Answer]:
    if Path(typed).is_file() or typed.lower().endswith(".onnx"):
        return _fresh_answers(typed, workspace)
    store = Store.of(workspace)
    if store.database and not store.database.exists():
        raise LeaflabError(f"there is no MLflow store at {store}; run this in the project's folder")
    with connect(store) as client:
        return read_answers(client, find_run(client, typed))


def _fresh_answers(file: str, workspace: Workspace) -> list[Answer]:
    """A file holds no answers, so it gives them now, for the project's held-out photos."""
    predictor, split = open_model(file), workspace.data / "split.jsonl"
    if not split.exists():
        raise LeaflabError("a model file is scored on a project's photos; run `dvc repro split`")
    photos, info = read_table(split, PlacedPhoto), predictor.info
    if not info.learned_from:
        raise LeaflabError(
            f"{file} does not say which photos it learned from; name its run or its version"
        )
    labels = Labels.load(workspace.data / "labels.json")
    rows, unseen = {}, []
    for photo, seen in zip(photos, seen_before(photos, info.learned_from), strict=True):
        if seen or photo.split != "train":
            rows[photo] = photo.model_dump(include={"path", "digest", "group", "split"})
            rows[photo] |= {"split": "train"} if seen else {}
            unseen += [] if seen else [photo]
    for answer in answer_all(predictor, PhotoStore.open(workspace, info.photo_size), unseen):
        for task in (t for t in tasks_of(info) if t.names(labels) and not t.per_pixel):
            label = task.target(answer.photo, labels)
            guess = int(answer.prediction.probabilities[task.name].argmax())
            rows[answer.photo] |= {
                task.name: "" if label == UNLABELLED else task.names(labels)[label],
                f"predicted_{task.name}": task.names(info)[guess],
            }
    return list(rows.values())
