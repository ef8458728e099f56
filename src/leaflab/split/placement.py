"""The whole split: parts, the photos dropped to keep them apart, and the checks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import get_args

from leaflab.audit.expectations import Check, stop_on_failure
from leaflab.core.errors import LeaflabError
from leaflab.core.names import some
from leaflab.core.records import AuditedPhoto, LeftOut, Part, PlacedPhoto
from leaflab.split.draw import draw_evenly
from leaflab.split.parts import (
    PRECEDENCE,
    Parts,
    assign_parts,
    final_part,
    given_parts,
    highest,
    lab_and_field,
)
from leaflab.split.split_file import read_split_file
from leaflab.split.stage import SplitSettings, SplitSummary


def place_photos(
    photos: Sequence[AuditedPhoto],
    settings: SplitSettings,
    split_file: Path | None = None,
    kept: Parts | None = None,
    corrected: Collection[str] = (),
) -> tuple[list[PlacedPhoto], SplitSummary]:
    """`kept` holds the parts of earlier runs, and gains those of this one.

    `corrected` holds the digests of the photos whose labels may differ from the split file's.
    """
    split, kept = settings.split, {} if kept is None else kept
    photos = sorted(photos, key=lambda photo: (photo.source, photo.path))
    lab, field = lab_and_field(photos)
    filed, dropped = read_split_file(split_file, photos, corrected) if split_file else ({}, [])
    given = given_parts(photos, filed, split)
    unfit = {photo: "not in split.file" for photo in lab if split_file and photo not in filed}
    if settings.field.held_out_only and field:
        reason = "is marked for testing, and field.held_out_only tests on field photos only"
        unfit |= {photo: reason for photo in lab if given.get(photo) == "test"}
    usable = [photo for photo in lab if photo not in unfit]
    chosen = draw_evenly(usable, split.photos, split.seed)

    assigned = assign_parts(chosen + field, given, kept, settings)
    kept |= assigned
    parts = {p: final_part(p, part, settings) if field else part for p, part in assigned.items()}
    ready_made = not split.folds and any(photo in given for photo in lab)
    unfit |= _leaks(parts, ready_made, split.by == "leaf")
    dropped += [LeftOut(path=photo.path, reason=unfit[photo]) for photo in photos if photo in unfit]
    placed = _placed(
        {p: parts[p] for p in photos if p in parts and p not in unfit}, given, settings
    )
    if lost := sorted({"val", "test"} & set(parts.values()) - {photo.split for photo in placed}):
        raise LeaflabError(
            f"every photo in {lost[0]} is a copy of one in another part or class; see "
            "results/audit.html"
        )

    method = f"by {split.by}, {split.ratio}"
    if split.folds:
        method = f"by {split.by}, fold {split.fold} of {split.folds}"
    elif split.test_sites:
        method = f"by {split.by}, with {' and '.join(split.test_sites)} held out for testing"
    elif ready_made:
        method = f"as in {split_file.name}" if split_file else "as the data set has it"
    if len(chosen) < len(usable):
        method += f", {len(chosen)} of {len(usable)} photos"
    return placed, _summary(method, placed, dropped)


def _leaks(parts: Parts, ready_made: bool, by_leaf: bool) -> dict[AuditedPhoto, str]:
    """The photos that can't stay in their part, and why."""
    copies = highest((photo.copy_group, part) for photo, part in parts.items())
    leaves = highest(((photo.group, photo.field), part) for photo, part in parts.items())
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


def _placed(parts: Parts, given: Parts, settings: SplitSettings) -> list[PlacedPhoto]:
    """A run of frames that has grown across recorded parts falls apart into its leaves."""
    parts_of = defaultdict(set)
    for photo, part in parts.items():
        if settings.split.by == "leaf" and photo not in given:
            parts_of[photo.group].add(part)

    def group(photo: AuditedPhoto) -> str:
        return (len(parts_of[photo.group]) > 1 and photo.likely_leaf) or photo.group

    return [
        PlacedPhoto.model_validate(vars(p) | {"group": group(p), "split": part})
        for p, part in parts.items()
    ]


def may_show_a_training_leaf(placed: Sequence[PlacedPhoto]) -> list[PlacedPhoto]:
    trained = {photo.likely_leaf or photo.group for photo in placed if photo.split == "train"}
    return [
        photo
        for photo in placed
        if photo.split != "train" and trained & {photo.likely_leaf or photo.group, *photo.near}
    ]


def _summary(method: str, placed: Sequence[PlacedPhoto], dropped: list[LeftOut]) -> SplitSummary:
    counts = Counter(photo.split for photo in placed)
    parts = [part for part in get_args(Part) if part in counts]
    siblings = Counter(photo.split for photo in may_show_a_training_leaf(placed))
    groups = Counter(part for part, _ in {(photo.split, photo.group) for photo in placed})
    warnings = []
    for part, name in (("val", "validation"), ("test", "the test")):
        present = {p.disease for p in placed if PRECEDENCE[p.split] == PRECEDENCE[part]}
        if present and (absent := sorted({photo.disease for photo in placed} - present)):
            has, it = ("has", "it") if len(absent) == 1 else ("have", "them")
            warnings.append(
                f"{some(absent)} {has} no photos in {part}, so {name} says nothing about {it}."
            )
    return SplitSummary(
        method=method,
        photos={part: counts[part] for part in parts},
        groups={part: groups[part] for part in parts},
        field_photos_in_training=sum(p.field and p.split == "train" for p in placed),
        dropped=tuple(dropped),
        with_sibling_in_training={part: siblings[part] for part in parts if part != "train"},
        warnings=tuple(warnings),
    )


def check_split(placed: Sequence[PlacedPhoto], classes: Sequence[str]) -> None:
    counts = Counter((photo.disease, photo.split) for photo in placed)
    untrained = [name for name in classes if not counts[name, "train"]]
    checks = [
        Check(
            "every class has training photos",
            f"there are none of {some(untrained)}",
            passed=not untrained,
        ),
        Check(
            "some photos are set aside for validation",
            "there are too few different leaves",
            passed=any(counts[name, "val"] for name in classes),
        ),
    ]
    held_back = any(counts[name, "field_val"] for name in untrained)
    advice = "Set field.train to true" if held_back else "Add photos of other leaves to training"
    stop_on_failure("the split", checks, advice)
