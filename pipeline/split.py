"""Give every photo its part, keeping each leaf on one side."""

from leaflab.core.records import AuditedPhoto, read_table, write_table
from leaflab.core.settings import Params
from leaflab.core.tables import write_csv
from leaflab.core.workspace import Workspace
from leaflab.split.placement import check_split, place_photos
from leaflab.split.stage import SplitSettings
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    settings = SplitSettings.read(params)
    photos = read_table(workspace.data / "photos.jsonl", AuditedPhoto)
    split_file = workspace.resolve(settings.split.file) if settings.split.file else None
    placed, summary = place_photos(photos, settings, split_file)
    check_split(placed, sorted({photo.disease for photo in photos}))

    write_table(workspace.data / "split.jsonl", placed)
    summary.save(workspace.data / "split-summary.json")
    write_csv(
        workspace.data / "split-table.csv",
        ("path", "disease", "group", "split"),
        ((photo.path, photo.disease, photo.group, photo.split) for photo in placed),
    )
    workspace.hand_out_split()
    print("\n".join(summary.lines()))


if __name__ == "__main__":
    main(run)
