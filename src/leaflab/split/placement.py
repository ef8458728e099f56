"""The whole split: parts, the photos dropped to keep them apart, and the checks."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from leaflab.audit.expectations import Check, between, stop_on_failure, validate
from leaflab.core.errors import LeaflabError
from leaflab.core.records import AuditedPhoto, LeftOut, Part, PlacedPhoto
from leaflab.split.parts import PRECEDENCE, Parts, assign_parts, lab_and_field
from leaflab.split.split_file import read_split_file
from leaflab.split.stage import SplitSettings, SplitSummary


def place_photos(
    photos: Sequence[AuditedPhoto], settings: SplitSettings, split_file: Path | None = None
) -> tuple[list[PlacedPhoto], SplitSummary]:
    photos = sorted(photos, key=lambda photo: (photo.source, photo.path))
    filed: Parts = {}
    dropped: list[LeftOut] = []
    if split_file:
        filed, dropped = read_split_file(split_file, photos)
        unlisted = {photo for photo in lab_and_field(photos)[0] if photo not in filed}
        dropped += [
            LeftOut(path=p.path, reason="not in split.file") for p in photos if p in unlisted
        ]
        photos = [photo for photo in photos if photo not in unlisted]

    parts = assign_parts(photos, filed, settings)
    ready_made = bool(filed) or any(photo.given_split for photo in lab_and_field(photos)[0])
    leaks = _leaks(parts, ready_made, settings.split.by == "leaf")
    dropped += [LeftOut(path=p.path, reason=leaks[p]) for p in photos if p in leaks]
    placed = [PlacedPhoto(**dict(p), split=parts[p]) for p in photos if p not in leaks]  # type: ignore[arg-type]
    if lost := sorted({"val", "test"} & set(parts.values()) - {photo.split for photo in placed}):
        raise LeaflabError(
            f"every photo in {lost[0]} is a copy of one in another part or class; see "
            "results/audit.html"
        )

    method = f"by {settings.split.by}, {settings.split.ratio}"
    if ready_made:
        method = f"as in {split_file.name}" if split_file else "as the data set has it"
    return placed, _summary(method, placed, dropped)


def _highest(parts: Parts, key: Callable[[AuditedPhoto], object]) -> dict[object, str]:
    ordered = sorted(parts.items(), key=lambda item: (PRECEDENCE[item[1]], item[1]))
    return {key(photo): part for photo, part in ordered}


def _leaks(parts: Parts, ready_made: bool, by_leaf: bool) -> dict[AuditedPhoto, str]:
    """The photos that can't stay in their part, and why."""
    copies = _highest(parts, lambda photo: photo.copy_group)
    leaves = _highest(parts, lambda photo: (photo.group, photo.field))
    leaks = {}
    for photo, part in parts.items():
        copy, leaf = copies[photo.copy_group], leaves.get((photo.group, not photo.field), part)
        # The papers' random split keeps its copies, but no split trains on a field test photo.
        copies_count = ready_made or by_leaf or copy in ("field", "field_val")
        if photo.conflict and part != "train":
            leaks[photo] = f"a copy has another label, so it can't be judged in {part}"
        elif copies_count and PRECEDENCE[copy] > PRECEDENCE[part]:
            leaks[photo] = f"was in {part}, and a copy is in {copy}"
        elif by_leaf and PRECEDENCE[leaf] > PRECEDENCE[part]:
            leaks[photo] = f"was in {part}, and the same leaf is in {leaf}"
    return leaks


def check_split(placed: Sequence[PlacedPhoto], classes: Sequence[str]) -> None:
    counts = Counter((photo.disease, photo.split) for photo in placed)
    columns = {part: [counts[name, part] for name in classes] for part in ("train", "val")}
    untrained = [name for name in classes if not counts[name, "train"]]
    from_field = any(photo.field for photo in placed if photo.disease in untrained)
    checks = [
        between("train", "every class has training photos", f"{untrained} have none", min_value=1),
        Check(
            "some photos are set aside for validation",
            "there are too few different leaves",
            "ExpectColumnSumToBeBetween",
            {"column": "val", "min_value": 1},
        ),
    ]
    advice = "Set field.train to true" if from_field else "Add photos of other leaves"
    stop_on_failure("the split", validate(columns, checks), advice)


def _summary(method: str, placed: Sequence[PlacedPhoto], dropped: list[LeftOut]) -> SplitSummary:
    counts = Counter(photo.split for photo in placed)
    parts = [part for part in get_args(Part) if part in counts]
    trained = {photo.group for photo in placed if photo.split == "train"}
    siblings = Counter(photo.split for photo in placed if photo.group in trained)
    groups = Counter(part for part, _ in {(photo.split, photo.group) for photo in placed})
    return SplitSummary(
        method=method,
        photos={part: counts[part] for part in parts},
        groups={part: groups[part] for part in parts},
        dropped=tuple(dropped),
        with_sibling_in_training={part: siblings[part] for part in parts if part != "train"},
    )
