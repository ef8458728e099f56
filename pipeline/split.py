"""Give every photo its part, keeping each leaf on one side."""

from leaflab.core.records import AuditedPhoto, read_table, write_table
from leaflab.core.settings import Params
from leaflab.core.tables import write_csv
from leaflab.core.workspace import Workspace
from leaflab.sources.corrections import match_corrections, read_corrections
from leaflab.sources.stage import LabelSettings
from leaflab.split.placement import check_split, place_photos
from leaflab.split.record import RunParts, kept_parts
from leaflab.split.stage import SplitSettings
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    settings = SplitSettings.read(params)
    photos = read_table(workspace.data / "photos.jsonl", AuditedPhoto)
    split_file = workspace.resolve(settings.split.file) if settings.split.file else None
    kept = kept_parts(photos, workspace.root, params)
    known = len(kept)
    corrected = _corrected(photos, params, workspace) if split_file else ()
    placed, summary = place_photos(photos, settings, split_file, kept, corrected)
    check_split(placed, sorted({photo.disease for photo in photos}))

    parts = RunParts.of(kept, params)
    parts.add_to_record(workspace.root, overrule=True)
    parts.save(workspace.data / "parts.json")
    write_table(workspace.data / "split.jsonl", placed)
    summary.save(workspace.data / "split-summary.json")
    write_csv(
        workspace.data / "split-table.csv",
        ("path", "disease", "group", "split"),
        ((photo.path, photo.disease, photo.group, photo.split) for photo in placed),
    )
    workspace.hand_out_split()
    print("\n".join(summary.lines()))
    if parts.file and known < len(kept):
        print(f"{len(kept) - known} photos got their parts for good in {parts.file}; commit it")


def _corrected(photos: list[AuditedPhoto], params: Params, workspace: Workspace) -> set[str]:
    typed = LabelSettings.read(params).corrections
    corrections = read_corrections(workspace.resolve(typed)) if typed else []
    return set(match_corrections(corrections, {photo.path: photo.digest for photo in photos})[0])


if __name__ == "__main__":
    main(run)
