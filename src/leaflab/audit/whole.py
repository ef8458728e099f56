"""The audit from start to end, and results/audit.html, which shows what it found."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from leaflab.audit.stage import AuditSettings, AuditSummary
from leaflab.core.files import write_text
from leaflab.core.names import some
from leaflab.core.pages import percent, render_page, thumbnail
from leaflab.core.records import AuditedPhoto, Dataset, Labels, LeftOut, ListedPhoto
from leaflab.core.store import PhotoStore

# These keep the page small, however many photos, classes and faults there are.
_SAMPLES_OF_A_CLASS, _SAMPLES_IN_ALL = 7, 280
_PICTURED_SETS = 24  # of each kind
_LISTED = 200
_THUMBNAIL = 128

_FEW_GROUPS = 10


def audit(
    listed: Sequence[ListedPhoto],
    unlisted: Sequence[LeftOut],
    labels: Labels,
    dataset: Dataset,
    settings: AuditSettings,
    store: PhotoStore,
    page: Path,
) -> tuple[list[AuditedPhoto], AuditSummary]:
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
    summary = AuditSummary(warnings=tuple(_warnings(findings, checks)))

    write_text(page, audit_page(findings, checks, summary, labels, dataset, store))
    stop_on_failure("the audit", checks, f"See {page}")
    print(f"{headline(findings, dataset)} See {page}", *summary.warnings, sep="\n")
    for file in findings.left_out[:5]:
        print(f"left out {file.path}: {file.reason}")
    return findings.photos, summary


def _warnings(findings: Findings, checks: Sequence[Check]) -> Iterator[str]:
    photos, probe = findings.photos, findings.probe
    if torn := sum(photo.conflict for photo in photos):
        yield f"{torn:,} photos have a copy with another label, so some of those labels are wrong."
    if count := len(findings.left_out):
        yield f"{count:,} {'file was' if count == 1 else 'files were'} left out."
    groups = Counter(disease for disease, _ in {(photo.disease, photo.group) for photo in photos})
    if few := [
        f"{name} ({count})" for name, count in sorted(groups.items()) if count < _FEW_GROUPS
    ]:
        yield f"There are few different leaves of {some(few)}, so their figures are uncertain."
    yield from (f"The audit {check}." for check in checks if not (check.passed or check.stops))
    if probe and probe.gives_away:
        yield (
            f"The background alone gives away the class of {percent(probe.by_leaf)} of the photos "
            f"(chance is {percent(probe.chance)}), so a model may do worse elsewhere."
        )


def headline(findings: Findings, dataset: Dataset) -> str:
    photos = findings.photos
    copies = len(photos) - len({photo.copy_group for photo in photos})
    return (
        f"{len(photos):,} {'synthetic ' * dataset.synthetic}photos in "
        f"{len({photo.disease for photo in photos})} classes and "
        f"{len({photo.group for photo in photos}):,} groups. Copies or crops: {copies:,}. "
        f"On a plain ground: {sum(photo.plain for photo in photos):,}."
    )


def audit_page(
    findings: Findings,
    checks: Sequence[Check],
    summary: AuditSummary,
    labels: Labels,
    dataset: Dataset,
    store: PhotoStore,
) -> str:
    photos = findings.photos
    by_class = _sets(photos, lambda photo: photo.disease)
    copies = [same for same in _sets(photos, lambda p: p.copy_group).values() if len(same) > 1]
    groups = sorted(_sets(photos, lambda photo: photo.group).values(), key=len, reverse=True)
    shown = labels.classes[:_LISTED]
    samples = min(_SAMPLES_OF_A_CLASS, _SAMPLES_IN_ALL // max(len(shown), 1))
    return render_page(
        Path(__file__).with_name("audit.html"),
        headline=headline(findings, dataset),
        dataset=dataset,
        labels=labels,
        checks=checks,
        warnings=summary.warnings,
        probe=findings.probe,
        left_out=findings.left_out,
        classes=[_class_row(name, by_class.get(name, []), samples) for name in shown],
        most_photos=max(map(len, by_class.values()), default=1),
        has_field=any(photo.field for photo in photos),
        conflicts=[_unlike_first(same) for same in copies if any(p.conflict for p in same)],
        copies=[same for same in copies if not any(photo.conflict for photo in same)],
        largest_groups=[group for group in groups[:3] if len(group) > 1],
        pictured=_PICTURED_SETS,
        listed=_LISTED,
        picture=lambda photo: thumbnail(store.pixels(photo), _THUMBNAIL),
    )


def _sets(
    photos: Iterable[AuditedPhoto], key: Callable[[AuditedPhoto], str]
) -> dict[str, list[AuditedPhoto]]:
    sets = defaultdict(list)
    for photo in photos:
        sets[key(photo)].append(photo)
    return sets


def _unlike_first(copies: Sequence[AuditedPhoto]) -> list[AuditedPhoto]:
    """Only the first few are shown, and the odd one out must be among them."""
    counts = Counter((photo.disease, photo.severity) for photo in copies)
    return sorted(copies, key=lambda photo: counts[photo.disease, photo.severity])


def _class_row(name: str, photos: Sequence[AuditedPhoto], samples: int) -> dict[str, object]:
    groups = _sets(photos, lambda photo: photo.group)
    return {
        "name": name,
        "photos": len(photos),
        "groups": len(groups),
        "largest": max(map(len, groups.values()), default=0),
        "plain": sum(photo.plain for photo in photos),
        "field": sum(photo.field for photo in photos),
        "grades": Counter(photo.severity for photo in photos),
        "samples": [groups[group][0] for group in sorted(groups)[:samples]],
    }
