"""The part of every photo: as given where it is, and drawn where it is not."""

from collections.abc import Mapping, Sequence

from leaflab.core.errors import LeaflabError
from leaflab.core.records import AuditedPhoto
from leaflab.split.draw import draw
from leaflab.split.stage import Split, SplitSettings

Parts = dict[AuditedPhoto, str]

# Which part keeps a leaf that two of them share.
PRECEDENCE = {"train": 0, "val": 1, "field_val": 1, "test": 2, "field": 2}
_PLAIN = {"field_val": "val", "field": "test"}


def lab_and_field(photos: Sequence[AuditedPhoto]) -> tuple[list[AuditedPhoto], list[AuditedPhoto]]:
    """Where all photos are from the field, there is nothing to tell them from."""
    lab = [photo for photo in photos if not photo.field]
    return (lab, [photo for photo in photos if photo.field]) if lab else (list(photos), [])


def assign_parts(photos: Sequence[AuditedPhoto], filed: Parts, settings: SplitSettings) -> Parts:
    """`filed` holds the parts that split.file gives, which overrule the data's own."""
    split, options = settings.split, settings.field
    lab, field = lab_and_field(photos)
    for name in ("train", "held_out_only"):
        if getattr(options, name) and not any(photo.field for photo in photos):
            raise LeaflabError(
                f"field.{name} is true, but no photo is marked as from the field; set it to false"
            )
    filed = {photo: _PLAIN.get(part, part) for photo, part in filed.items()}
    if options.held_out_only and field:
        return dict.fromkeys(lab, "train") | _completed(field, filed, split.shares, split)

    given: Parts = {photo: photo.given_split for photo in photos if photo.given_split} | filed
    parts = _completed(lab, given, split.shares, split)
    return parts | _field_parts(field, given, settings)


def _field_parts(photos: Sequence[AuditedPhoto], given: Parts, settings: SplitSettings) -> Parts:
    split, options = settings.split, settings.field
    held_out = {photo: "test" for photo in photos if given.get(photo) == "test"}
    if not held_out and (share := split.shares.get("test")):
        drawn = _drawn(photos, {"train": 1 - share, "test": share}, split)
        held_out = {photo: part for photo, part in drawn.items() if part == "test"}
    rest = [photo for photo in photos if photo not in held_out]
    if not options.train:
        return dict.fromkeys(held_out, "field") | dict.fromkeys(rest, "field_val")
    if not any(given.get(photo) == "train" for photo in rest):
        given = {}  # the split of a run that trained on no field photos
    shares = {"train": 1 - options.val_share, "val": options.val_share}
    parts = _completed(rest, given, shares, split)
    return dict.fromkeys(held_out, "field") | {
        photo: "train" if part == "train" else "field_val" for photo, part in parts.items()
    }


def _completed(
    photos: Sequence[AuditedPhoto], given: Parts, shares: Mapping[str, float], split: Split
) -> Parts:
    """Keep the given parts, and draw those that are missing from the training photos."""
    parts = {photo: given[photo] for photo in photos if photo in given}
    present = set(parts.values())
    if split.by == "leaf":
        by_precedence = sorted(parts.items(), key=lambda item: PRECEDENCE[item[1]])
        settled = {photo.group: part for photo, part in by_precedence}
        parts = {photo: settled[photo.group] for photo in photos if photo.group in settled} | parts
    if "val" in present:
        return dict.fromkeys(photos, "train") | parts
    pool = [photo for photo in photos if parts.get(photo) != "test"]
    missing = {
        part: share for part, share in shares.items() if part == "train" or part not in present
    }
    whole = sum(missing.values())
    return parts | _drawn(pool, {part: share / whole for part, share in missing.items()}, split)


def _drawn(photos: Sequence[AuditedPhoto], shares: Mapping[str, float], split: Split) -> Parts:
    units = [p.group if split.by == "leaf" else f"{p.source}/{p.path}" for p in photos]
    pairs = list(zip(units, photos, strict=True))
    doubtful = {unit for unit, photo in pairs if photo.conflict}
    parts = draw([(unit, photo.disease) for unit, photo in pairs], shares, split.seed, doubtful)
    return {photo: parts[unit] for unit, photo in pairs}
