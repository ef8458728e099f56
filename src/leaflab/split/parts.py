"""The part of every photo: as given where it is, else as recorded, and else drawn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.names import folded
from leaflab.core.records import AuditedPhoto
from leaflab.split.draw import draw, draw_folds
from leaflab.split.stage import Split, SplitSettings

Parts = dict[AuditedPhoto, str]

# Which part keeps a leaf that two of them share.
PRECEDENCE = {"train": 0, "val": 1, "field_val": 1, "test": 2, "field": 2}
WITHOUT_FIELD = {"field_val": "val", "field": "test"}


def lab_and_field(photos: Sequence[AuditedPhoto]) -> tuple[list[AuditedPhoto], list[AuditedPhoto]]:
    """Where all photos are from the field, there is nothing to tell them from."""
    lab = [photo for photo in photos if not photo.field]
    return (lab, [photo for photo in photos if photo.field]) if lab else (list(photos), [])


def given_parts(photos: Sequence[AuditedPhoto], filed: Parts, split: Split) -> Parts:
    """The data's own parts, overruled by those of split.file and by split.test_sites."""
    given: Parts = {photo: photo.given_split for photo in photos if photo.given_split}
    given |= {photo: WITHOUT_FIELD.get(part, part) for photo, part in filed.items()}
    if not split.test_sites:
        return given
    sites = {folded(photo.site): photo.site for photo in photos if photo.site}
    if not sites:
        raise LeaflabError(
            "split.test_sites is set, but these photos have no sites; set it to null"
        )
    if unknown := [name for name in split.test_sites if folded(name) not in sites]:
        raise unknown_name("split.test_sites", unknown[0], sorted(sites.values()))
    held_out = set(map(folded, split.test_sites))
    if all(folded(photo.site or "") in held_out for photo in photos):
        raise LeaflabError("split.test_sites names every site, so nothing is left to train on")
    return {photo: "test" for photo in photos if folded(photo.site or "") in held_out}


def assign_parts(
    photos: Sequence[AuditedPhoto], given: Parts, kept: Parts, settings: SplitSettings
) -> Parts:
    """`train`, `val` or `test`, for field photos too. `kept` holds the parts of earlier runs."""
    split, options = settings.split, settings.field
    lab, field = lab_and_field(photos)
    if options.held_out_only:
        if not any(photo.field for photo in photos):
            raise LeaflabError(
                "field.held_out_only is true, but no photo is marked as from the field; "
                "set it to false"
            )
        if field:
            return dict.fromkeys(lab, "train") | _main_parts(field, given, kept, split)

    parts = _main_parts(lab, given, kept, split)
    if not any(given.get(photo) == "train" for photo in field):
        # As in the table of a run that trained on no field photos, whose `field_val` is the rest.
        given = {photo: part for photo, part in given.items() if part == "test"}
    rest = 1 - split.shares.get("test", 0)
    shares = split.shares | {
        "train": rest * (1 - options.val_share),
        "val": rest * options.val_share,
    }
    return parts | _completed(field, given, kept, shares, split)


def final_part(photo: AuditedPhoto, part: str, settings: SplitSettings) -> str:
    """Field photos are scored apart from lab photos."""
    if not photo.field or settings.field.held_out_only:
        return part
    if part == "test":
        return "field"
    return part if part == "train" and settings.field.train else "field_val"


def _main_parts(photos: Sequence[AuditedPhoto], given: Parts, kept: Parts, split: Split) -> Parts:
    if not split.folds:
        return _completed(photos, given, kept, split.shares, split)
    doubtful = {_unit(photo, split) for photo in photos if photo.conflict}
    members = [(unit, p.disease) for p in photos if (unit := _unit(p, split)) not in doubtful]
    folds = draw_folds(members, split.folds, split.seed)
    if len(set(folds.values())) < split.folds:
        raise LeaflabError(f"split.folds is {split.folds}, but there are only {len(folds)} leaves")
    tested = {photo: "test" for photo in photos if folds.get(_unit(photo, split)) == split.fold}
    return _completed(photos, tested, {}, split.shares, split)


def _completed(
    photos: Sequence[AuditedPhoto],
    given: Parts,
    kept: Parts,
    shares: Mapping[str, float],
    split: Split,
) -> Parts:
    """Keep the given parts, and draw those that are missing from the training photos."""
    parts = {photo: given[photo] for photo in photos if photo in given}
    present, marked_sources = set(parts.values()), {photo.source for photo in parts}
    if split.by == "leaf":
        settled = highest((photo.group, part) for photo, part in parts.items())
        parts = {photo: settled[photo.group] for photo in photos if photo.group in settled} | parts
    if not (split.folds or split.test_sites):
        # A folder that comes without parts beside one that has them gets all parts of its own.
        others = [p for p in photos if p.source not in marked_sources and p not in parts]
        parts |= _drawn(others, kept, shares, split)
        photos = [photo for photo in photos if photo.source in marked_sources]
    if "val" in present:
        return dict.fromkeys(photos, "train") | parts
    pool = [photo for photo in photos if parts.get(photo) != "test"]
    missing = {part: shares[part] for part in shares if part == "train" or part not in present}
    return parts | _drawn(pool, kept, missing, split)


def highest(pairs: Iterable[tuple[object, str]]) -> dict[object, str]:
    """For each key, the part that takes precedence among its own."""
    return dict(sorted(pairs, key=lambda pair: (PRECEDENCE[pair[1]], pair[1])))


def _unit(photo: AuditedPhoto, split: Split) -> str:
    return photo.group if split.by == "leaf" else f"{photo.source}/{photo.path}"


def _drawn(
    photos: Sequence[AuditedPhoto], kept: Parts, weights: Mapping[str, float], split: Split
) -> Parts:
    parts = _beside_kept(photos, {p: kept[p] for p in photos if kept.get(p) in weights})
    # Each part of a group that is in several stands for itself, so that the counts are right.
    units = {p: f"{p.group} {parts[p]}" if p in parts else _unit(p, split) for p in photos}
    drawn = draw(
        [(units[photo], photo.disease) for photo in photos],
        {part: weight / sum(weights.values()) for part, weight in weights.items()},
        split.seed,
        for_training={units[photo] for photo in photos if photo.conflict},
        settled={units[photo]: part for photo, part in parts.items()},
    )
    return {photo: drawn[units[photo]] for photo in photos}


def _beside_kept(photos: Sequence[AuditedPhoto], kept: Parts) -> Parts:
    """A new photo goes where its closest kin are, since a group can grow across two parts."""
    # A leaf that the user declares since can't stay held out once a model has learned from it.
    trained = {(p.source, p.leaf) for p, part in kept.items() if p.leaf and part == "train"}
    parts = {p: "train" if (p.source, p.leaf) in trained else part for p, part in kept.items()}
    for kin in ("copy_group", "likely_leaf", "group"):
        members = defaultdict(list)
        for photo, part in parts.items():
            members[getattr(photo, kin)].append(part)
        parts |= {
            photo: max(found, key=PRECEDENCE.__getitem__)
            for photo in photos
            if photo not in parts and (name := getattr(photo, kin)) and (found := members.get(name))
        }
    return parts
