"""The whole split: parts, the photos dropped to keep them apart, and the checks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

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
    _check_classes(photos, placed, settings, ready_made, assigned=set(parts.values()))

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


def _check_classes(
    photos: Sequence[AuditedPhoto],
    placed: Sequence[PlacedPhoto],
    settings: SplitSettings,
    ready_made: bool,
    assigned: set[str],
) -> None:
    parts_of = defaultdict(set)
    for photo in placed:
        parts_of[photo.disease].add(photo.split)
    if lost := sorted(assigned & {"val", "test"} - {photo.split for photo in placed}):
        raise LeaflabError(
            f"every photo in {lost[0]} is a copy of one in another part or class; see "
            "results/audit.html"
        )
    lab, field = lab_and_field(photos)
    drawn_from = field if settings.field.held_out_only and field else lab
    for disease in sorted({photo.disease for photo in photos}):
        own = [photo for photo in drawn_from if photo.disease == disease]
        # Given parts and field photos may cover only some of the classes.
        fully_drawn = own and not ready_made and drawn_from is lab
        needed = list(settings.split.shares) if fully_drawn else ["train"]
        if parts_of[disease] >= set(needed):
            continue
        if fully_drawn:
            raise LeaflabError(
                f"class '{disease}' is too small to split into {', '.join(needed)}: its "
                f"{len(own)} photos show {len({photo.group for photo in own})} different leaves, "
                f"and {sum(photo.conflict for photo in own)} have a copy with another label; add "
                "photos of other leaves, or remove the class"
            )
        cause = "set field.train to true" if not own else "give it some that are no copies"
        raise LeaflabError(f"class '{disease}' has no training photos; {cause}")
    if not any(photo.split == "val" for photo in placed):
        raise LeaflabError("there are too few different leaves to set any aside for validation")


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
