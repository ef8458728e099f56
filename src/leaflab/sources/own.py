"""The user's own photos: folders or zips, labelled by their folders or by tables."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.names import class_key, some, usual_spellings
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.records import LeftOut, ListedPhoto
from leaflab.core.tables import TABLE_SUFFIXES
from leaflab.core.workspace import Workspace
from leaflab.sources.listing import Listing
from leaflab.sources.own_labels import Labelled, Reading, class_names, settle_grades
from leaflab.sources.own_reading import read_sites
from leaflab.sources.sites import Site, open_sites, suffix_of
from leaflab.sources.stage import LabelSettings

Places = Path | Sequence[Path]


def read_own(places: Places, labels: LabelSettings, workspace: Workspace) -> Listing:
    """Photos to train on, which takes two classes."""
    listing = read_photos(places, labels, workspace)
    check_for_training(listing, labels)
    return listing


def read_photos(places: Places, labels: LabelSettings, workspace: Workspace) -> Listing:
    """Photos with whatever labels they have: of many classes, of one, or none."""
    masks = workspace.resolve(labels.masks) if labels.masks else None
    sites = open_sites([places] if isinstance(places, Path) else places, workspace, masks)
    return _listing(sites, read_sites(sites, labels, workspace), labels)


def find_photos(places: Places, workspace: Workspace) -> Listing:
    """Every photo as unlabelled, whatever its folder is called."""
    sites = open_sites([places] if isinstance(places, Path) else places, workspace)
    readings = [Reading([Labelled(path, "", "") for path in site.originals]) for site in sites]
    return _listing(sites, readings, LabelSettings())


def check_for_training(listing: Listing, settings: LabelSettings) -> None:
    labels = listing.labels
    if len(labels.classes) < 2:
        found = f"only one class, '{labels.classes[0]}'" if labels.classes else "no labels"
        # What is wrong with a table says more than that a photo lies in no class folder.
        files = sorted(listing.left_out, key=lambda file: suffix_of(file.path) in PHOTO_SUFFIXES)
        counts = Counter(file.reason for file in files)
        first = {file.reason: file.path for file in reversed(files)}
        causes = [
            f"{first[why]}{f' and {count - 1:,} more' * (count > 1)}: {why}".removeprefix(
                f"{first[why]}: " * why.startswith(first[why])
            )
            for why, count in counts.items()
            if not why.startswith("not named as")
        ]
        raise LeaflabError(
            f"the photos have {found}, and a classifier needs two classes"
            + f" ({some(causes, 5, '; ')})" * bool(causes)
            + ". Sort them into a folder for each class, name a table in labels.file, or label "
            "them with `leaflab review`"
        )
    known = set(map(class_key, labels.classes))
    if unknown := [name for name in settings.healthy or () if class_key(name) not in known]:
        raise unknown_name("class in labels.healthy", "', '".join(unknown), labels.classes)
    if (settings.severity.unit or settings.severity.order) and not labels.severity:
        raise LeaflabError("labels.severity is set, but no photo has a severity; set it to null")


def _listing(sites: Sequence[Site], readings: Sequence[Reading], labels: LabelSettings) -> Listing:
    written = [list(reading.diseases.values()) for reading in readings]
    names, notes = class_names([*written, *(sorted(r.empty_classes) for r in readings)])
    found = [
        (site, reading, photo._replace(disease=names.get(photo.disease, "")))
        for site, reading in zip(sites, readings, strict=True)
        for photo in reading.photos
        if photo.disease or photo.path not in site.derived
    ]
    labelled = [photo for _, _, photo in found if photo.disease]
    scheme, grades = settle_grades(labelled, sorted(set(names.values())), labels)
    has_lab_photos = not all(photo.field for photo in labelled)
    places = usual_spellings(photo.site for _, _, photo in found if photo.site)
    by_key = {class_key(site.name): site.name for site in sites}
    places = {written: by_key.get(class_key(name), name) for written, name in places.items()}
    graded = iter(grades)
    photos = [
        ListedPhoto(
            source=site.source,
            path=site.prefix + photo.path,
            digest=site.digests[photo.path],
            disease=photo.disease,
            severity=next(graded) if photo.disease else None,
            # Plant 1 of one site is not plant 1 of the next, unless one table says so for both.
            leaf=photo.leaf and site.prefix * _counts_alone(site, reading) + photo.leaf,
            given_split=photo.split,
            field=photo.field and has_lab_photos,
            site=places.get(photo.site or "", site.name if sites[1:] else None),
        )
        for site, reading, photo in found
    ]
    pairs = list(zip(sites, readings, strict=True))
    how = [f"{site.name}: " * bool(sites[1:]) + note for site, r in pairs for note in r.notes]
    return Listing(
        [photo for photo in photos if photo.disease],
        scheme,
        {site.source: site.root for site in sites},
        [file for site, reading in pairs for file in _left_out(site, reading)],
        unlabelled=[photo for photo in photos if not photo.disease],
        notes=[*how, *notes],
    )


def _counts_alone(site: Site, reading: Reading) -> bool:
    return all(file.is_relative_to(site.folder) for file in reading.used)


def _left_out(site: Site, reading: Reading) -> list[LeftOut]:
    labelled = reading.diseases
    reasons = {file.path: file.reason for file in site.unreadable}
    for file in site.files:
        if file in site.digests:
            if file not in labelled:
                reasons[file] = site.derived.get(file) or reading.reasons.get(file, "no label")
        elif file in reading.refused_tables and suffix_of(file) != ".txt":
            reasons[file] = reading.refused_tables[file]
        elif suffix_of(file) not in PHOTO_SUFFIXES and site.folder / file not in reading.used:
            is_table = suffix_of(file) in TABLE_SUFFIXES and file not in site.derived
            unnamed = "a table that labels.file does not name"
            reasons[file] = unnamed if is_table else site.why_not_a_photo(file)
    return reading.unmatched + [
        LeftOut(path=site.prefix + path.encode(errors="replace").decode(), reason=reason)
        for path, reason in reasons.items()
    ]
