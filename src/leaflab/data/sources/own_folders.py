"""Labels from folder names: [part/]class/[severity/]photo."""

from collections.abc import Sequence
from functools import cache

from leaflab.data.records import LeftOut
from leaflab.data.sources.own_labels import Labelled
from leaflab.data.sources.severity import looks_like_severity
from leaflab.data.sources.spelling import PART_NAMES, folded
from leaflab.settings.labels import SeveritySettings

_folded = cache(folded)


def label_by_folders(
    paths: Sequence[str], severity: SeveritySettings, zipped: bool
) -> tuple[list[Labelled], list[LeftOut]]:
    folders = {path: path.split("/")[:-1] for path in paths}
    depth = _wrapper_depth(list(folders.values()), zipped)
    ready_made = any(
        PART_NAMES.get(_folded(name)) == "train"
        for names in folders.values()
        for name in names[depth : depth + 1]
    )
    labelled, left_out = [], []
    for path, names in folders.items():
        outer, inner = names[depth : depth + 2], names[depth + 2 :]
        parts = [PART_NAMES[_folded(name)] for name in outer if _folded(name) in PART_NAMES]
        labels = [name for name in outer if _folded(name) not in PART_NAMES] + inner
        if not labels or not _folded(labels[0]):
            left_out.append(LeftOut(path=path, reason="not in a class folder"))
        elif ready_made and not parts:
            left_out.append(LeftOut(path=path, reason="not in the train, val or test folder"))
        else:
            place = "folder " + "/".join(names)
            grade = labels[1] if len(labels) > 1 else ""
            labelled.append(Labelled(path, place, labels[0], grade, split=next(iter(parts), None)))

    inside = sorted({photo.severity for photo in labelled} - {""})
    graded = (
        severity.unit or severity.order or 2 * sum(map(looks_like_severity, inside)) > len(inside)
    )
    if inside and not graded:
        print(
            f"folders inside the classes, such as '{inside[0]}', are not read as severity; if "
            "they are grades, list them in labels.severity.order"
        )
        labelled = [photo._replace(severity="") for photo in labelled]
    return labelled, left_out


def _wrapper_depth(folders: Sequence[list[str]], zipped: bool) -> int:
    """How many folders only wrap the data set, as in download/photos/<class>."""
    depth = 0
    while len(tops := {names[depth] for names in folders if len(names) > depth}) == 1:
        below = {names[depth + 1] for names in folders if len(names) > depth + 1}
        one_graded_class = not zipped and all(map(looks_like_severity, below))
        if not below or one_graded_class or _folded(tops.pop()) in PART_NAMES:
            break
        depth += 1
    return depth
