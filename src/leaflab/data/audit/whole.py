"""The audit from start to end, for the stage and for `leaflab audit`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leaflab.data.audit.checks import Survey, running_suite
from leaflab.data.audit.inspection import Inspection
from leaflab.data.audit.page import audit_page, headline
from leaflab.data.records import AuditedPhoto, Dataset, Labels, LeftOut, ListedPhoto
from leaflab.data.store import PhotoStore
from leaflab.errors import LeaflabError
from leaflab.files import write_text
from leaflab.settings.audit import AuditSettings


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
    # Locked files and broken links never reached the listing, but they count as unreadable.
    unopened = [file.path for file in unlisted if file.reason.startswith("cannot be read")]
    with running_suite() as validate:
        inspection = Inspection.of(listed, store)
        verdict = validate(
            Survey(
                paths=[photo.path for photo in inspection.listed] + unopened,
                diseases=[photo.disease for photo in inspection.listed] + [None] * len(unopened),
                short_sides=inspection.short_sides + [None] * len(unopened),
                classes=labels.classes,
                settings=settings,
            )
        )
        findings = inspection.findings(settings.min_side)
        checks = verdict.result().checks

    findings = replace(findings, left_out=[*findings.left_out, *unlisted])
    write_text(page, audit_page(findings, checks, labels, dataset, store))
    if failed := [check for check in checks if not check.passed]:
        causes = "; ".join(f"expected that {check.rule}, but {check.found}" for check in failed)
        raise LeaflabError(f"the audit failed: {causes}. See {page}")
    print(f"{headline(findings, dataset)} See {page}")
    for file in findings.left_out[:5]:
        print(f"left out {file.path}: {file.reason}")
    return findings.photos
