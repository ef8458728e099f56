"""The user's own photos: a folder or a zip, labelled by its folders or by a table."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.records import Labels, LeftOut, ListedPhoto
from leaflab.core.tables import TABLE_SUFFIXES
from leaflab.core.workspace import Workspace
from leaflab.sources.archives import unpacked
from leaflab.sources.listing import Listing, digest_files
from leaflab.sources.own_labels import label_by_folders, settle_labels
from leaflab.sources.own_table import label_by_table
from leaflab.sources.stage import LabelSettings

SOURCE = "own"


def read_own(folder_or_zip: Path, labels: LabelSettings, workspace: Workspace) -> Listing:
    listing = read_photos(folder_or_zip, labels, workspace)
    _need_two_classes(listing, folder_or_zip)
    return listing


def find_photos(folders: Path | Sequence[Path], workspace: Workspace) -> Listing:
    """Every photo, as unlabelled."""
    folder, files = _contents(folders if isinstance(folders, Path) else folders[0], workspace)
    paths = [file for file in files if _suffix(file) in PHOTO_SUFFIXES]
    digests, left_out = digest_files(folder, paths, workspace)
    photos = [ListedPhoto(source=SOURCE, path=p, digest=d, disease="") for p, d in digests.items()]
    return Listing([], Labels(classes=()), {SOURCE: folder}, left_out, unlabelled=photos)


def read_photos(
    folders: Path | Sequence[Path], labels: LabelSettings, workspace: Workspace
) -> Listing:
    (folder_or_zip,) = [folders] if isinstance(folders, Path) else folders
    folder, files = _contents(folder_or_zip, workspace)
    paths = [file for file in files if _suffix(file) in PHOTO_SUFFIXES]
    if not paths:
        raise LeaflabError(f"{folder_or_zip} holds no JPEG, PNG, WebP, TIFF, BMP or HEIC photos")
    tables = [file for file in files if _suffix(file) in TABLE_SUFFIXES]
    digests, left_out = digest_files(folder, paths, workspace)

    table = _table(labels, folder, tables, paths, workspace)
    if table:
        labelled, unlabelled = label_by_table(list(digests), table, labels, workspace.cache)
    else:
        zipped = folder_or_zip.is_file()
        labelled, unlabelled = label_by_folders(list(digests), labels.severity, zipped)
    scheme, answers = settle_labels(labelled, labels)

    left_out += unlabelled + [
        LeftOut(path=file.encode(errors="replace").decode(), reason=_why_no_photo(file))
        for file in files
        if _suffix(file) not in PHOTO_SUFFIXES and folder / file != table
    ]
    has_lab_photos = not all(photo.field for photo in labelled)
    photos = [
        ListedPhoto(
            source=SOURCE,
            path=photo.path,
            digest=digests[photo.path],
            disease=disease,
            severity=grade,
            leaf=photo.leaf,
            given_split=photo.split,
            field=photo.field and has_lab_photos,
        )
        for photo, (disease, grade) in zip(labelled, answers, strict=True)
    ]
    rest = [
        ListedPhoto(source=SOURCE, path=file.path, digest=digests[file.path], disease="")
        for file in unlabelled
        if file.path in digests
    ]
    return Listing(photos, scheme, {SOURCE: folder}, left_out, unlabelled=rest)


def _suffix(file: str) -> str:
    return posixpath.splitext(file)[1].lower().strip()


def _why_no_photo(file: str) -> str:
    if _suffix(file) in TABLE_SUFFIXES:
        return "a table that labels.file does not name"
    return "not named as a JPEG, PNG, WebP, TIFF, BMP or HEIC photo"


def _contents(folder_or_zip: Path, workspace: Workspace) -> tuple[Path, list[str]]:
    if folder_or_zip.is_dir():
        return folder_or_zip, walk_files(folder_or_zip)
    if not folder_or_zip.exists():
        raise LeaflabError(f"photos: {folder_or_zip} does not exist")
    folder = unpacked(folder_or_zip, workspace)
    files = walk_files(folder)
    # A zipped folder gives the same paths as the folder itself.
    tops = {file.partition("/")[0] for file in files}
    if len(tops) == 1 and (top := folder / tops.pop()).is_dir():
        return top, [file.partition("/")[2] for file in files]
    return folder, files


def _table(
    labels: LabelSettings, folder: Path, tables: list[str], paths: list[str], workspace: Workspace
) -> Path | None:
    if labels.file:
        inside = [folder / table for table in tables if f"/{table}".endswith(f"/{labels.file}")]
        if (beside := workspace.resolve(labels.file)).is_file():
            return beside
        if len(inside) != 1:
            raise LeaflabError(f"labels.file: there is no table at {beside}")
        return inside[0]
    if len(tables) == 1 and len({posixpath.dirname(path) for path in paths}) == 1:
        return folder / tables[0]  # with no class folders, nothing else can hold the labels
    settings = {"sheet": labels.sheet} | {f"columns.{k}": v for k, v in labels.columns}
    if unused := [f"labels.{name}" for name, value in settings.items() if value is not None]:
        raise LeaflabError(f"{unused[0]} is set, but labels.file names no table")
    return None


def _need_two_classes(listing: Listing, where: Path) -> None:
    classes = listing.labels.classes
    if len(classes) < 2:
        found = f"only one class, '{classes[0]}'" if classes else "no labelled photos"
        example = "".join(f" ({file.path}: {file.reason})" for file in listing.left_out[:1])
        raise LeaflabError(f"{where} has {found}{example}; a classifier needs two classes")
