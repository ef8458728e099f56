"""The user's own photos: a folder or a zip, labelled by its folders or by a table."""

import posixpath
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.records import LeftOut, ListedPhoto
from leaflab.core.tables import TABLE_SUFFIXES
from leaflab.core.workspace import Workspace
from leaflab.sources.archives import unpacked
from leaflab.sources.listing import Listing, digest_files
from leaflab.sources.own_labels import Labelled, label_by_folders, settle_labels
from leaflab.sources.own_table import label_by_table
from leaflab.sources.stage import LabelSettings

SOURCE = "own"


def read_own(folder_or_zip: Path, labels: LabelSettings, workspace: Workspace) -> Listing:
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
    _need_two_classes(labelled, unlabelled, table or folder_or_zip, [] if table else tables)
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
    return Listing(photos, scheme, {SOURCE: folder}, left_out)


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


def _need_two_classes(
    labelled: list[Labelled], unlabelled: list[LeftOut], where: Path, tables: list[str]
) -> None:
    classes = {photo.disease.casefold() for photo in labelled}
    if len(classes) > 1:
        return
    found = f"only one class, '{labelled[0].disease}'" if classes else "no labelled photos"
    example = f" ({unlabelled[0].path}: {unlabelled[0].reason})" if unlabelled else ""
    advice = f"; if {tables[0]} holds the labels, name it in labels.file" if tables else ""
    raise LeaflabError(f"{where} has {found}{example}; a classifier needs two classes{advice}")
