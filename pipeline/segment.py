"""Cut out each leaf that lies on a plain ground, and judge whether its mask can be trusted."""

from collections import Counter

from leaflab.audit.stage import AuditSettings
from leaflab.core.records import AuditedPhoto, read_table, write_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.masks.stage import MaskVerdict, SegmentSettings
from leaflab.masks.store import MaskStore
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    store = PhotoStore.open(workspace, AuditSettings.read(params).photo_size)
    masks = MaskStore.open(workspace, store, params["train"]["device"])
    audited = read_table(workspace.data / "photos.jsonl", AuditedPhoto)
    photos = list(filter(masks.covers, SegmentSettings.read(params).to_cut_out(audited)))
    masks.ensure(photos)
    verdicts = [MaskVerdict(digest=photo.digest, verdict=masks.verdict(photo)) for photo in photos]
    write_table(workspace.data / "masks.jsonl", verdicts)
    counts = Counter(row.verdict for row in verdicts).most_common()
    print("masks:", ", ".join(f"{count} {verdict}" for verdict, count in counts) or "none needed")


if __name__ == "__main__":
    main(run)
