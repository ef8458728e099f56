"""Decode each photo once, find the photos of one leaf, and check the table of photos."""

from leaflab.audit.stage import AuditSettings
from leaflab.audit.whole import audit
from leaflab.core.records import Dataset, Labels, LeftOut, ListedPhoto, read_table, write_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    settings = AuditSettings.read(params)
    photos, summary = audit(
        read_table(workspace.data / "listing.jsonl", ListedPhoto),
        read_table(workspace.data / "unlisted.jsonl", LeftOut),
        Labels.load(workspace.data / "labels.json"),
        Dataset.load(workspace.data / "dataset.json"),
        settings,
        PhotoStore.open(workspace, settings.photo_size),
        workspace.results / "audit.html",
    )
    write_table(workspace.data / "photos.jsonl", photos)
    summary.save(workspace.data / "audit-summary.json")


if __name__ == "__main__":
    main(run)
