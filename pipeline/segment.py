"""Cut out each leaf, and judge whether its mask can be trusted."""

from collections import Counter

from leaflab.data.masks.store import MaskStore
from leaflab.data.masks.verdicts import MaskVerdict
from leaflab.data.records import AuditedPhoto, read_table, write_table
from leaflab.data.store import PhotoStore
from leaflab.settings.audit import AuditSettings
from leaflab.settings.base import Params
from leaflab.workspace import Workspace
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    store = PhotoStore.open(workspace, AuditSettings.read(params).photo_size)
    masks = MaskStore.open(workspace, store)
    photos = list(filter(masks.covers, read_table(workspace.data / "photos.jsonl", AuditedPhoto)))
    masks.ensure(photos)
    verdicts = [MaskVerdict(digest=photo.digest, verdict=masks.verdict(photo)) for photo in photos]
    write_table(workspace.data / "masks.jsonl", verdicts)
    counts = Counter(row.verdict for row in verdicts).most_common()
    print("masks:", ", ".join(f"{count} {verdict}" for verdict, count in counts) or "none needed")


if __name__ == "__main__":
    main(run)
