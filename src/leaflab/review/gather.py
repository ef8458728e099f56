"""What there is to review: the project's photos, if this is a project, and any new ones."""

from collections.abc import Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import class_key, folded, some
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.core.settings import Params, merged, read_params
from leaflab.core.workspace import Workspace
from leaflab.review.decisions import DecisionTable
from leaflab.review.features import features_of
from leaflab.review.queues import one_of_each, photos_of
from leaflab.review.server import Review
from leaflab.sources.catalogue import list_photos
from leaflab.sources.listing import Listing
from leaflab.sources.own import find_photos, read_photos
from leaflab.sources.remote import Locator
from leaflab.sources.stage import FetchSettings, LabelSettings
from leaflab.split.record import recorded_parts
from leaflab.split.stage import SplitSettings


def gather(
    workspace: Workspace, folders: Sequence[Path], changes: Params, unlabelled: bool
) -> Review:
    """`changes` are settings of `labels`, for the new `folders`."""
    listings, leaves, tested, mirror = [], dict[str, str](), set[str](), None
    shared: Params = {}
    if (workspace.root / "params.yaml").exists():
        params = read_params(workspace.root / "params.yaml")
        settings = FetchSettings.read(params)
        locator = Locator.open(workspace, settings.mirror)
        listings.append(("", list_photos(settings, locator, corrected=False)))
        leaves, tested = _last_split(workspace, params, listings[0][1])
        mirror = workspace.resolve(settings.mirror) if settings.mirror else None
        shared = {"corrections": settings.labels.corrections}
    elif not folders:
        raise LeaflabError("there is no project here; go to one, or name a folder of photos")
    labels = LabelSettings.parse(merged(shared, changes), "labels")
    if not (labels.corrections or "").lower().endswith(".csv"):
        raise LeaflabError("labels.corrections must name a .csv file for the review to write")
    known = {class_key(name) for _, listing in listings for name in listing.labels.classes}
    for folder in folders:
        new = None if unlabelled else read_photos(folder, labels, workspace)
        classes = new.labels.classes if new else ()
        if known and classes and not changes and known.isdisjoint(map(class_key, classes)):
            print(
                f"None of {some(classes)} is a class of this project, so the photos in {folder} "
                "count as unlabelled. If they are classes, add -S labels.folders=disease."
            )
            new = None
        listings.append((f"{folder.name}/", new or find_photos(folder, workspace)))

    every = photos_of(listings, leaves, tested)
    digests: dict[str, str] = {}
    for photo in every:
        taken = digests.get(photo.path, photo.digest) != photo.digest
        digests[f"{photo.digest}/{photo.path}" if taken else photo.path] = photo.digest
    table = DecisionTable(workspace.resolve(str(labels.corrections)), digests, workspace.cache)
    table.read()  # a fault in it is said before the long wait
    photos = one_of_each(every)
    files = {digest: photo.file for digest, photo in photos.items() if not photo.tested}
    features = features_of(files, workspace.cache, mirror)
    if unreadable := sorted(photos[digest].path for digest in files.keys() - features.keys()):
        print(f"These photos can't be read: {some(unreadable)}.")
    photos = {d: photo for d, photo in photos.items() if d in features or photo.tested}
    if not photos:
        raise LeaflabError("there is no readable photo to review")
    grades = next((listing.labels.grades for _, listing in listings if listing.labels.grades), ())
    return Review(photos, features, grades, table)


def _last_split(
    workspace: Workspace, params: Params, listing: Listing
) -> tuple[dict[str, str], set[str]]:
    """Each photo's leaf, and the test photos. A fresh clone has only the record of the parts."""
    split, file = SplitSettings.read(params).split, workspace.root / workspace.data / "split.jsonl"
    if split.file and not file.exists():
        raise LeaflabError("the review must know the test photos; run `dvc repro split` first")
    placed = read_table(file, PlacedPhoto) if file.exists() else []
    recorded, sites = (
        recorded_parts(workspace.root, params),
        set(map(folded, split.test_sites or ())),
    )
    tested = {digest for digest, part in recorded.items() if part == "test"}
    tested |= {photo.digest for photo in placed if photo.split in ("test", "field")}
    every = (*listing.photos, *listing.unlabelled)
    tested |= {photo.digest for photo in every if photo.site and folded(photo.site) in sites}
    return {photo.digest: photo.group for photo in placed}, tested
