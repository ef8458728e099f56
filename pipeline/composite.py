"""Plan which training leaves go on which backgrounds; training renders them as it goes."""

from collections.abc import Sequence

from leaflab.audit.stage import AuditSettings
from leaflab.composites.choose import plan_composites
from leaflab.composites.preview import Row, likeness, sample_rows, write_sheet
from leaflab.composites.stage import Composite, CompositeSettings, CompositeSummary
from leaflab.core.errors import LeaflabError
from leaflab.core.names import some
from leaflab.core.pixels import UnreadablePhoto
from leaflab.core.records import Dataset, LeftOut, PhotoFile, PlacedPhoto, read_table, write_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.masks.stage import MaskVerdict
from leaflab.masks.store import MaskStore
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    data = workspace.data
    settings = CompositeSettings.model_validate_json(
        (data / "composite-settings.json").read_bytes()
    )
    plan: list[Composite] = []
    rows: dict[str, Row] = {}
    by_recipe = f" in the recipe {params['recipe']}" * bool(params["composite"]["backgrounds"])
    summary = CompositeSummary(off_because=f"composite.backgrounds is 0{by_recipe}.")
    if settings.backgrounds:
        store = PhotoStore.open(workspace, AuditSettings.read(params).photo_size)
        photos = read_table(data / "split.jsonl", PlacedPhoto)
        verdicts = {m.digest: m.verdict for m in read_table(data / "masks.jsonl", MaskVerdict)}
        scenes, left_out = _usable(read_table(data / "backgrounds.jsonl", PhotoFile), photos, store)
        plan, summary = plan_composites(photos, verdicts, scenes, settings)
        masks = MaskStore.open(workspace, store, params["train"]["device"])
        rows = sample_rows(photos, plan, verdicts, masks)
        measured = likeness(rows) if plan else {}
        summary = summary.model_copy(update={"backgrounds_left_out": left_out, **measured})

    write_table(data / "composites.jsonl", plan)
    summary.save(data / "composite-summary.json")
    leaves = "synthetic leaves" if Dataset.load(data / "dataset.json").synthetic else "leaves"
    title = f"{summary.leaves} {leaves} on {summary.backgrounds} backgrounds each"
    title = title if plan else f"No {leaves} are pasted"
    write_sheet(workspace.results / "composites.jpg", title, rows)
    print(title if plan else f"{title}. {summary.off_because}")
    if plan and (real := sum(p.split == "train" and (p.field or not p.plain) for p in photos)):
        print(f"{real} training photos are from the field or not on a plain ground")
    if borrowing := [name for name, count in summary.classes.items() if count.borrowed]:
        print(f"too few usable masks in {some(borrowing)}: cut out along other leaves' outlines")


def _usable(
    backgrounds: Sequence[PhotoFile], photos: Sequence[PlacedPhoto], store: PhotoStore
) -> tuple[list[PhotoFile], tuple[LeftOut, ...]]:
    labelled = {photo.digest for photo in photos}
    usable, left_out = [], []
    for background in backgrounds:
        try:
            store.pixels(background)
        except UnreadablePhoto as error:
            left_out.append(LeftOut(path=background.path, reason=str(error)))
            continue
        if background.digest in labelled:
            left_out.append(LeftOut(path=background.path, reason="a photo of the data set"))
        else:
            usable.append(background)
    if not usable:
        first = left_out[0]
        raise LeaflabError(f"composite.folder has no usable photo ({first.path}: {first.reason})")
    return usable, tuple(left_out)


if __name__ == "__main__":
    main(run)
