"""Folder and file names that are no labels: parts, plain holders, batches and derived pictures."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

from leaflab.core.names import PART_NAMES, class_key, folded

GivenPart = Literal["train", "val", "test"]

# Each pattern is held against a whole name, in lower case and without spaces.
_HOLDS = (
    r"(?:(?:all|my|leaf|plant|new|untitled)?"
    r"(?:images?|imgs?|photos?|pictures?|pics|data|sets?|files|list|labels?|folder|jpe?g|png|dcim"
    r"|camera|archive|downloads?|图片|照片|数据集?|新建文件夹))"
)
_PART = "|".join(sorted({name for name in PART_NAMES if " " not in name}, key=len, reverse=True))
_YEAR = r"(?:19|20)\d\d"
_HOLDER = re.compile(rf"{_HOLDS}+\d*|\d{{3}}(?:apple|canon|nikon|media|andro|msdcf|gopro|olymp)")
_BATCH = re.compile(
    rf"(?:new|raw|originals?|colou?r|rgb){_HOLDS}*"
    r"|(?:day|week|dpi|batch|session|visit|round|rep|run|part|tag|día|jour)\d+|\d+dpi|第.+[天批]"
    rf"|{_YEAR}(?:[-./]?[01]\d(?:[-./]?[0-3]\d)?)?|\d\d?[-.]\d\d?[-.](?:{_YEAR}|\d\d)"
)
_PLANT = re.compile(r"(?:plant|leaf|tree|vine|pot|planta|pflanze|blatt|植株)#?\d+")
_UNLABELLED = re.compile(
    r"(?:un(?:labell?ed|sorted|classified|annotated)|not(?:labell?ed|sorted)|nolabels?|inbox"
    rf"|to(?:do|label|sort|check|predict)|pred|predict|inference|未标注|未分类){_HOLDS}*\d*"
)
_DERIVED = re.compile(
    r"(?:masks?|annotations?|segmented|segmentations?|gr[ae]yscale|augmented|thumb(?:nail)?s"
    rf"|heatmaps?|gradcam|results?|outputs?|predictions?){_HOLDS}*"
)
_ONLY_A_PART = re.compile(rf"{_HOLDS}*({_PART}){_HOLDS}*(?:{_YEAR})?")
_PART_AS_A_WORD = re.compile(rf"(?:^|[ _.-]+)({_PART})(?:[ _.-]+|$)", re.IGNORECASE)
# Two files by which a report, the phone app and a Python environment are known.
_MARKS = {"report.html": "metrics.json", "manifest.json": "index.html", "pyvenv.cfg": "pyvenv.cfg"}
_HEAT_MAP = re.compile(r"(.*)-[0-9a-f]{8}\.jpg")


def is_holder(name: str) -> bool:
    """`images`, `DCIM`, and a folder such as `segmented` once it is known to hold the photos."""
    return bool(_HOLDER.fullmatch(class_key(name)) or _DERIVED.fullmatch(class_key(name)))


def is_batch(name: str) -> bool:
    """`2024-05-01`, `day 3` or `raw`: a label only where labels.folders says so."""
    return bool(_BATCH.fullmatch(class_key(name)))


def is_plant(name: str) -> bool:
    return bool(_PLANT.fullmatch(class_key(name)))


def is_unlabelled(name: str) -> bool:
    return bool(_UNLABELLED.fullmatch(class_key(name)))


def parts_in(names: Iterable[str]) -> dict[str, tuple[GivenPart, str]]:
    """The names that give a part, each with that part and the rest of the name.

    `train_images` is one by itself; `rust_train` only beside `rust_test` or `rust_val`.
    """
    found: dict[str, tuple[GivenPart, str]] = {}
    alike: dict[str, dict[str, tuple[GivenPart, str]]] = defaultdict(dict)
    for name in set(names):
        if whole := _ONLY_A_PART.fullmatch(class_key(name)):
            found[name] = PART_NAMES[whole[1]], ""
        elif (word := _PART_AS_A_WORD.search(name)) and folded(word[1]) in PART_NAMES:
            rest = f"{name[: word.start()]} {name[word.end() :]}".strip()
            alike[class_key(rest)][name] = PART_NAMES[folded(word[1])], rest
    for group in alike.values():
        if len({part for part, _ in group.values()}) > 1:
            found |= group
    return found


def derived_files(folder: Path, files: Collection[str], photos: Collection[str]) -> dict[str, str]:
    """The files that a program made, and the photos that are other forms of the real ones."""
    made = _made_by_programs(files)
    reasons = {file: "a program made its folder" for file in files if file.startswith(made)}
    inside = {posixpath.dirname(path) for path in photos}
    children: dict[str, set[str]] = defaultdict(set)
    for directory in inside:
        children[directory].add("")  # the photos that lie in it
        while directory:
            directory, name = posixpath.split(directory)
            children[directory].add(name)
    forms: list[str] = []
    for parent, names in children.items():
        derived = {name for name in names if _DERIVED.fullmatch(class_key(name))}
        if len(names) > 1:  # with nothing beside it, such a folder holds the photos
            forms += [posixpath.join(parent, name, "") for name in derived]
    starts = tuple(forms)
    reasons |= {path: "its folder holds no originals" for path in photos if path.startswith(starts)}
    stems = {posixpath.splitext(posixpath.basename(path))[0][:60] for path in photos}
    marked = {directory for directory in inside if (folder / directory / ".heat-maps").exists()}
    for path in photos:
        directory, name = posixpath.split(path)
        found = _HEAT_MAP.fullmatch(name)
        is_date = name[-12:-4].isdecimal()
        if found and (directory in marked or (found[1] in stems and not is_date)):
            reasons[path] = "a heat map that leaflab drew"
    return reasons


def _made_by_programs(files: Collection[str]) -> tuple[str, ...]:
    """How the paths in such folders start."""
    starts = []
    for file in files:
        directory, name = posixpath.split(file)
        is_marked = name in _MARKS and posixpath.join(directory, _MARKS[name]) in files
        if name == "dvc.yaml":
            starts += [posixpath.join(directory, made, "") for made in ("results", "mlruns")]
        elif directory and is_marked:
            starts.append(f"{directory}/")
    return tuple(starts)
