"""The audit from start to end, and results/audit.html, which shows what it found."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from leaflab.audit.expectations import (
    Check,
    SurveyedFile,
    check_photos,
    great_expectations,
    stop_on_failure,
)
from leaflab.audit.inspection import Findings, Inspection
from leaflab.audit.stage import AuditSettings
from leaflab.core.files import write_text
from leaflab.core.pages import render_page, thumbnail
from leaflab.core.records import AuditedPhoto, Dataset, Labels, LeftOut, ListedPhoto
from leaflab.core.store import PhotoStore

_SAMPLES = 7
_PICTURED_SETS = 24  # of each kind; the others are listed by name
_THUMBNAIL = 128


def audit(
    listed: Sequence[ListedPhoto],
    unlisted: Sequence[LeftOut],
    labels: Labels,
    dataset: Dataset,
    settings: AuditSettings,
    store: PhotoStore,
    page: Path,
) -> list[AuditedPhoto]:
    """The usable photos. A failed expectation raises, once the page that explains it is written."""
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(great_expectations)
        inspection = Inspection.of(listed, store)
    files = [
        SurveyedFile(photo.path, photo.disease, side)
        for photo, side in zip(inspection.listed, inspection.short_sides, strict=True)
    ]
    # Locked files and broken links never reached the listing, but they count as unreadable.
    files += [
        SurveyedFile(f.path, None, None) for f in unlisted if f.reason.startswith("cannot be read")
    ]
    checks = check_photos(files, labels.classes, settings)
    findings = inspection.findings(settings.min_side)
    findings = replace(findings, left_out=[*findings.left_out, *unlisted])
    write_text(page, audit_page(findings, checks, labels, dataset, store))
    stop_on_failure("the audit", checks, f"See {page}")
    print(f"{headline(findings, dataset)} See {page}")
    for file in findings.left_out[:5]:
        print(f"left out {file.path}: {file.reason}")
    return findings.photos


def headline(findings: Findings, dataset: Dataset) -> str:
    photos = findings.photos
    copies = len(photos) - len({photo.copy_group for photo in photos})
    return (
        f"{len(photos):,} {'synthetic ' * dataset.synthetic}photos in "
        f"{len({photo.disease for photo in photos})} classes and "
        f"{len({photo.group for photo in photos}):,} groups. Copies or crops: {copies:,}. "
        f"With conflicting labels: {sum(photo.conflict for photo in photos):,}. "
        f"Left out: {len(findings.left_out):,}."
    )


def audit_page(
    findings: Findings, checks: Sequence[Check], labels: Labels, dataset: Dataset, store: PhotoStore
) -> str:
    photos = findings.photos
    by_class = _sets(photos, lambda photo: photo.disease)
    copies = [same for same in _sets(photos, lambda p: p.copy_group).values() if len(same) > 1]
    groups = sorted(_sets(photos, lambda photo: photo.group).values(), key=len, reverse=True)
    return render_page(
        Path(__file__).with_name("audit.html"),
        headline=headline(findings, dataset),
        dataset=dataset,
        labels=labels,
        checks=checks,
        probe=findings.probe,
        left_out=findings.left_out,
        classes=[_class_row(name, by_class.get(name, [])) for name in labels.classes],
        most_photos=max(map(len, by_class.values()), default=1),
        has_field=any(photo.field for photo in photos),
        conflicts=[same for same in copies if any(photo.conflict for photo in same)],
        copies=[same for same in copies if not any(photo.conflict for photo in same)],
        largest_groups=[group for group in groups[:3] if len(group) > 1],
        pictured=_PICTURED_SETS,
        picture=lambda photo: thumbnail(store.pixels(photo), _THUMBNAIL),
    )


def _sets(
    photos: Iterable[AuditedPhoto], key: Callable[[AuditedPhoto], str]
) -> dict[str, list[AuditedPhoto]]:
    sets = defaultdict(list)
    for photo in photos:
        sets[key(photo)].append(photo)
    return sets


def _class_row(name: str, photos: Sequence[AuditedPhoto]) -> dict[str, object]:
    groups = _sets(photos, lambda photo: photo.group)
    return {
        "name": name,
        "photos": len(photos),
        "groups": len(groups),
        "largest": max(map(len, groups.values()), default=0),
        "field": sum(photo.field for photo in photos),
        "grades": Counter(photo.severity for photo in photos),
        "samples": [groups[group][0] for group in sorted(groups)[:_SAMPLES]],
    }
