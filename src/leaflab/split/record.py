"""The record of parts in splits/, through which a photo keeps its part from run to run.

It lies in the real project, outside DVC's reach, and is meant for git. Rows are never taken out,
so a split that DVC restores from its run cache agrees with it.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.records import AuditedPhoto, PlacedPhoto, Record, read_table
from leaflab.core.settings import Params
from leaflab.core.tables import ID_PREFIX, read_rows, write_csv
from leaflab.core.workspace import Workspace
from leaflab.split.parts import PRECEDENCE, WITHOUT_FIELD, Parts
from leaflab.split.stage import SplitSettings

FOLDER = "splits"
_COLUMNS = ("id", "part", "path")

Rows = Mapping[str, tuple[str, str]]  # each photo's part and path, by its digest


class RunParts(Record):
    """data/parts.json: what one run adds to the record."""

    file: str | None
    rows: Rows

    @classmethod
    def of(cls, parts: Parts, params: Params) -> RunParts:
        file = record_name(params)
        # Of two copies in different parts, the held-out one stays.
        order = sorted(
            parts, key=lambda photo: (photo.digest, PRECEDENCE[parts[photo]], photo.path)
        )
        rows = {photo.digest: (parts[photo], photo.path) for photo in order}
        return cls(file=file, rows=rows if file else {})

    def add_to_record(self, root: Path, overrule: bool) -> None:
        if self.file:
            before = _read(root / self.file)
            after = {**before, **self.rows} if overrule else {**self.rows, **before}
            if after != before:
                rows = ((ID_PREFIX + digest, *after[digest]) for digest in sorted(after))
                write_csv(root / self.file, _COLUMNS, rows)


def record_name(params: Params) -> str | None:
    """Each way to draw has its own. None where the settings alone are meant to decide."""
    settings = SplitSettings.read(params)
    split, field = settings.split, settings.field
    if split.file or split.folds or split.photos or split.by == "photo":
        return None
    words = [params["dataset"], split.ratio, f"seed{split.seed}"]
    if field.held_out_only:
        words.append("field-only")
    elif field.val_share != type(field).model_fields["val_share"].default:
        words.append(f"field-val{field.val_share:g}")
    if split.test_sites:
        words += ["testing", *sorted(split.test_sites)]
    name = re.sub(r"[^\w.]+", "-", " ".join(words))
    return f"{FOLDER}/{name}.csv"


def recorded_parts(root: Path, params: Params) -> dict[str, str]:
    """`train`, `val` or `test` by digest, for field photos too."""
    name = record_name(params)
    return {digest: row[0] for digest, row in _read(root / name).items()} if name else {}


def kept_parts(photos: Sequence[AuditedPhoto], root: Path, params: Params) -> Parts:
    name = record_name(params)
    rows = _read(root / name) if name else {}
    # Editing a photo's tags changes its digest, so a photo that has gone leaves its part by path.
    present = {photo.digest for photo in photos}
    by_path = {path: part for digest, (part, path) in rows.items() if digest not in present}
    kept = {photo: rows[photo.digest][0] for photo in photos if photo.digest in rows}
    settled = {photo.group for photo in kept}
    heirs = {
        p.group: by_path[p.path] for p in photos if p.path in by_path and p.group not in settled
    }
    return kept | {photo: heirs[photo.group] for photo in photos if photo.group in heirs}


def restore_record(workspace: Workspace) -> None:
    """Put back rows that git took away, since DVC sees no reason to rerun the split for that."""
    if (last := workspace.data / "parts.json").exists():
        RunParts.load(last).add_to_record(workspace.root, overrule=False)


def keep_last_split(root: Path, params: Params) -> Path | None:
    """Start the record from the last split of a project that has none. Returns the new file."""
    name, table = record_name(params), root / "data/split.jsonl"
    if not name or not table.exists() or (root / FOLDER).exists():
        return None
    photos = read_table(table, PlacedPhoto)
    # Where no field photo trained, `field_val` was only what the field test left over.
    chosen = any(photo.field and photo.split == "train" for photo in photos)
    parts: Parts = {
        photo: WITHOUT_FIELD.get(photo.split, photo.split)
        for photo in photos
        if chosen or photo.split != "field_val"
    }
    RunParts.of(parts, params).add_to_record(root, overrule=False)
    return root / name


def _read(file: Path) -> Rows:
    if not file.exists():
        return {}
    rows = {}
    for row in read_rows(file, {name: (name,) for name in _COLUMNS}, _COLUMNS, may_be_empty=True):
        digest, part, path = (row.cells[name] for name in _COLUMNS)
        if not digest.startswith(ID_PREFIX) or part not in ("train", "val", "test"):
            raise LeaflabError(
                f"{FOLDER}/{row.place} is not a photo's id with train, val or test; after a merge, "
                "keep the rows of both sides and remove git's marks"
            )
        rows[digest.removeprefix(ID_PREFIX)] = part, path
    return rows
