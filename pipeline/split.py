"""Give every photo its part, keeping each leaf on one side."""

from leaflab.data.records import AuditedPhoto, read_table, write_table
from leaflab.data.split.placement import place_photos
from leaflab.settings.base import Params
from leaflab.settings.split import SplitSettings
from leaflab.spreadsheet import write_csv
from leaflab.workspace import Workspace
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    settings = SplitSettings.read(params)
    photos = read_table(workspace.data / "photos.jsonl", AuditedPhoto)
    split_file = workspace.resolve(settings.split.file) if settings.split.file else None
    placed, summary = place_photos(photos, settings, split_file)

    write_table(workspace.data / "split.jsonl", placed)
    summary.save(workspace.data / "split-summary.json")
    write_csv(
        workspace.results / "split.csv",
        ("path", "disease", "group", "split"),
        ((photo.path, photo.disease, photo.group, photo.split) for photo in placed),
    )
    print("\n".join(summary.lines()))


if __name__ == "__main__":
    main(run)
