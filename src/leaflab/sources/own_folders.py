"""Labels from folders.

Names that only hold photos are passed over, and so are folders that wrap them all. Each level that
is left has one meaning. Where the names don't settle it, labels.folders must.
"""

import posixpath
from collections.abc import Collection, Mapping, Sequence

from leaflab.core.errors import LeaflabError
from leaflab.core.names import class_key, some
from leaflab.sources.folder_names import (
    GivenPart,
    is_batch,
    is_holder,
    is_plant,
    is_unlabelled,
    parts_in,
)
from leaflab.sources.own_labels import Labelled, Reading, healthy_classes
from leaflab.sources.severity import looks_like_severity
from leaflab.sources.stage import LabelSettings

Names = tuple[str, ...]

_BATCH_ONLY = "its folder is named like a batch; if it is a class, set labels.folders to disease"


def label_by_folders(
    paths: Sequence[str], hollow: Collection[str], settings: LabelSettings
) -> Reading:
    """`hollow` are the folders that are empty, or hold only pictures that can't be read."""
    levels = settings.folders.split("/") if settings.folders else []
    filled = sorted({posixpath.dirname(path) for path in paths})
    parts, names, reasons = _sort_out([*filled, *hollow], len(levels))
    wrappers = _wrappers([names[folder] for folder in filled], len(levels))
    names = {
        folder: found[len(wrappers) :] if found[: len(wrappers)] == wrappers else ()
        for folder, found in names.items()
    }
    used = {names[folder] for folder in filled} - {()}
    levels = levels or _infer_levels(used, settings)
    branches = {found[:depth] for found in used for depth in range(len(found))}

    def meaning(folder: str) -> Labelled:
        return _meaning(folder, names[folder], levels, names[folder] not in branches)

    meanings = {folder: meaning(folder)._replace(split=parts.get(folder)) for folder in filled}
    reading = Reading()
    for path in paths:
        found = meanings[folder := posixpath.dirname(path)]
        reading.photos.append(found._replace(path=path))
        if not found.disease:
            reading.reasons[path] = reasons.get(folder, "not in a class folder")
    if any(found.disease for found in meanings.values()):
        depth = len(levels) - levels[::-1].index("disease")
        reading.empty_classes = {meaning(f).disease for f in hollow if len(names[f]) == depth}
        given = {found.split for found in meanings.values() if found.disease} - {None}
        layout = "/".join([*wrappers, *(f"<{level}>" for level in levels)])
        divided = f", divided into {some(sorted(map(str, given)))}" if len(given) > 1 else ""
        reading.notes.append(f"Labels from the folders, read as {layout}/{divided}.")
    return reading


def _sort_out(
    folders: Sequence[str], levels: int
) -> tuple[dict[str, GivenPart], dict[str, Names], dict[str, str]]:
    """Each folder's part, its names that may be labels, and why it has no label."""
    part_names = parts_in(name for folder in folders for name in folder.split("/"))
    parts, names, reasons, above_train = {}, {}, {}, set()
    for folder in folders:
        kept: list[str] = []
        above_part = 0
        for written in filter(None, folder.split("/")):
            part, name = part_names.get(written, (None, written))
            repeats = kept and class_key(name) == class_key(kept[-1])
            if class_key(name) and not is_holder(name) and not repeats:
                kept.append(name)
            if part and folder not in parts:
                parts[folder], above_part = part, len(kept)
        if parts.get(folder) == "train" and not all(map(is_batch, kept[above_part:])):
            above_train.add(tuple(kept[:above_part]))
        if any(map(is_unlabelled, kept)):
            kept, reasons[folder] = [], "in a folder of unlabelled photos"
        for batch in [name for name in kept if is_batch(name)][: max(0, len(kept) - levels)]:
            kept.remove(batch)
            reasons[folder] = _BATCH_ONLY
        names[folder] = tuple(kept)
    if len(above_train) == 1:  # one train folder holds the classes, so what lies beside is none
        for folder in set(folders) - parts.keys():
            names[folder], reasons[folder] = (), "not in the train, val or test folder"
    return parts, names, reasons


def _wrappers(folders: Collection[Names], levels: int) -> Names:
    """The names that all folders start with, as in download/tomato/<class>."""
    wrappers: Names = ()
    while len(tops := {names[0] for names in folders if names}) == 1:
        below = {names[1] for names in folders if len(names) > 1}
        of_one_class = all(is_plant(name) or _is_grade(name) for name in below)
        if max(map(len, folders)) <= max(levels, 1) or (of_one_class and not levels):
            break
        wrappers, folders = (*wrappers, tops.pop()), [names[1:] for names in folders]
    return wrappers


def _is_grade(name: str) -> bool:
    """A bare number could be a plant's as well."""
    return looks_like_severity(name) and not name.strip().isdecimal()


def _infer_levels(folders: Collection[Names], settings: LabelSettings) -> list[str]:
    levels: list[str] = []
    declared = settings.severity.unit or settings.severity.order
    for depth in range(max(map(len, folders), default=0)):
        names = {found[depth] for found in folders if len(found) > depth}
        level: str | None = None
        if all(map(is_plant, names)):
            level = "group"
        elif "disease" not in levels:
            level = "disease"
        elif all(name.strip().isdecimal() for name in names):
            if "severity" in levels:
                level = "group"
            elif declared:
                level = "severity"
            else:
                level = _grades_or_plants(folders, levels.index("disease"), depth, settings)
        elif "severity" not in levels and (declared or all(map(looks_like_severity, names))):
            level = "severity"
        if level is None:
            raise _choices(folders, depth)
        levels.append(level)
    return levels


def _grades_or_plants(
    folders: Collection[Names], disease: int, depth: int, settings: LabelSettings
) -> str | None:
    """Healthy leaves have one grade, the lowest, but come from as many plants as the others."""
    classes = {names[disease] for names in folders if len(names) > disease}
    above_zero = {names[disease] for names in folders if names[depth:] and int(names[depth])}
    at_zero = {names[disease] for names in folders if names[depth:]} - above_zero
    healthy = healthy_classes(sorted(classes), settings.healthy) or at_zero
    numbered = [
        (names[disease] in healthy, int(names[depth])) for names in folders if names[depth:]
    ]
    of_healthy = {number for is_healthy, number in numbered if is_healthy}
    of_diseased = {number for is_healthy, number in numbered if not is_healthy}
    if len(of_healthy) > 1 or max(of_healthy | of_diseased) > 100:
        return "group"
    is_lowest = of_healthy <= {0} or (of_healthy == {1} and min(of_diseased, default=2) > 1)
    return "severity" if healthy and is_lowest else None


def _choices(folders: Collection[Names], depth: int) -> LeaflabError:
    example = max(sorted(folders), key=len)
    outer, inner = (
        sorted({names[at] for names in folders if len(names) > at}) for at in (depth - 1, depth)
    )
    choices: Mapping[str, str] = {
        "crop/disease": "each pair is a class",
        "site/disease": "the outer ones are places",
        "any/disease": "the outer ones mean nothing",
    }
    if any(map(looks_like_severity, inner)):
        choices = {"disease/severity": "the inner ones are grades", **choices}
    choices = {
        **choices,
        "disease/group": "the inner ones are plants or leaves",
        "disease/any": "the inner ones mean nothing",
    }
    options = some(f"{levels} if {meaning}" for levels, meaning in choices.items())
    more = f"; give one word for each of the {len(example)} levels" if len(example) > 2 else ""
    return LeaflabError(
        f"the layout of folders such as {'/'.join(example)}/ can be read in several ways: "
        f"{some(outer, 8)} hold {some(inner, 8)}. Set labels.folders to {options}{more}"
    )


def _meaning(folder: str, names: Names, levels: Sequence[str], is_last: bool) -> Labelled:
    if is_last and "disease" not in levels[: len(names)] and names and not is_plant(names[-1]):
        levels = [*levels[: len(names) - 1], "disease"]  # as healthy/ beside diseased/rust/

    def joined(level: str) -> str:
        return " ".join(name for name, at in zip(names, levels, strict=False) if at == level)

    crop, disease = joined("crop"), joined("disease")
    if crop and disease and not class_key(disease).startswith(class_key(crop)):
        disease = f"{crop}___{disease}"
    # Plant 1 of one class is not plant 1 of the next.
    leaf = "/".join(names[: levels.index("group") + 1]) if joined("group") else None
    site = joined("site") or None
    return Labelled("", f"folder {folder}", disease, joined("severity"), leaf, site=site)
