"""Which plot each photo shows, and when: from its folders, or from a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PhotoFinder, folded, some, tidy
from leaflab.core.tables import FILE_HEADINGS, Row, read_rows
from leaflab.trials.dates import When, read_dates, split_date

# These tell plots apart too, since plot numbers often start again in each block.
_DESIGN = {
    "site": ("site", "location", "field", "地点"),
    "block": ("block", "区组"),
    "replicate": ("replicate", "rep", "replication", "重复"),
    "genotype": ("genotype", "variety", "cultivar", "line", "entry", "accession", "品种"),
    "treatment": ("treatment", "处理"),
}
_HEADINGS = {
    "plot": ("plot", "plot id", "plot name", "plot no", "plot no.", "plot number", "小区"),
    "file": (*FILE_HEADINGS, "folder", "文件夹"),
    "date": (
        *("date", "assessment date", "sampling date", "scoring date", "日期"),
        *("day", "days", "dai", "dpi", "dap", "das", "dat", "days after inoculation"),
    ),
    **_DESIGN,
}

Plot = tuple[tuple[str, str], ...]  # its cells, by heading


@dataclass(frozen=True)
class Place:
    plot: Plot
    when: When | None


@dataclass(frozen=True)
class Layout:
    places: dict[str, Place]  # by the photo's path within the trial's folder
    absent: dict[str, Place]  # what the table names, but the folder lacks
    headings: Sequence[str]  # those of a plot's cells

    @property
    def dated(self) -> bool:
        return any(place.when is not None for place in self.places.values())


Written = tuple[Plot, str, str]  # a plot, its date as text, and where that stands


def lay_out(root: Path, photos: Sequence[str], table: Path | None) -> Layout:
    """`photos` are paths within `root`. One that the table leaves out gets no place."""
    written = {photo: _from_folders(root, photo) for photo in photos}
    absent: dict[str, Written] = {}
    if table:
        written, absent = _from_table(table, written)
    entries = list(written.values())
    dates = read_dates({text: where for _, text, where in (*entries, *absent.values()) if text})
    if dates and (undated := sorted({where for _, text, where in entries if not text})):
        raise LeaflabError(
            f"some photos have a date, but there is none for {some(undated, between='; ')}"
        )

    spellings: dict[tuple[str, ...], Plot] = {}

    def placed(entries: dict[str, Written]) -> dict[str, Place]:
        return {
            name: Place(
                spellings.setdefault(tuple(folded(v).removesuffix(".0") for _, v in plot), plot),
                dates.get(text),
            )
            for name, (plot, text, _) in entries.items()
        }

    return Layout(placed(written), placed(absent), [heading for heading, _ in entries[0][0]])


def _from_folders(root: Path, photo: str) -> Written:
    folder = PurePosixPath(photo).parent
    parts = [split_date(tidy(part)) for part in folder.parts]
    name = "/".join(rest for rest, _ in parts if rest) or root.resolve().name
    when = next((text for _, text in reversed(parts) if text), "")
    return (("plot", name),), when, str(root / folder)


def _from_table(
    table: Path, by_folder: dict[str, Written]
) -> tuple[dict[str, Written], dict[str, Written]]:
    """A row names a photo or a folder. Without such a column, its plot is the folder's name."""
    if not table.is_file():
        raise LeaflabError(f"--plots: there is no file {table}")
    rows = read_rows(table, _HEADINGS, required=["plot"])
    within = defaultdict(list)
    for photo in by_folder:
        for folder in PurePosixPath(photo).parents[:-1]:
            within[str(folder)].append(photo)
    photos, folders = PhotoFinder(by_folder), PhotoFinder(within)
    written: dict[str, Written] = {}
    absent, faults = {}, []
    for row in rows:
        name = row.cells.get("file", row.cells["plot"])
        if not (name and row.cells["plot"]):
            faults.append(f"{row.place} lacks its {'plot' if name else 'file'}")
            continue
        found = photos.find(name) if "file" in row.cells else []
        fitting = found or folders.find(name)
        # One plot's folder may recur under each date; a name that fits other things is unclear.
        undated = {
            "/".join(filter(None, (split_date(part)[0] for part in path.split("/"))))
            for path in fitting
        }
        if len(found) > 1 or len(undated) > 1 or (len(fitting) > 1 and row.cells.get("date")):
            faults.append(f"{row.place}: '{name}' fits {some(fitting)}; give its folder too")
            continue
        found = found or [photo for folder in fitting for photo in within[folder]]
        if not found:
            absent[name] = _entry(row, "", row.place)
        for photo in found:
            entry = _entry(row, *by_folder[photo][1:])
            if (first := written.setdefault(photo, entry))[:2] != entry[:2]:
                faults.append(f"{row.place} gives {photo} a second plot or date ({first[2]})")
                break
    if faults:
        raise LeaflabError(some(faults, between="\n"))
    if not written:
        raise LeaflabError(f"{table} names none of the photos or their folders, but {some(absent)}")
    return written, absent


def _entry(row: Row, folder_date: str, folder: str) -> Written:
    plot = tuple((name, row.cells[name]) for name in ("plot", *_DESIGN) if name in row.cells)
    if folder_date and not row.cells.get("date"):
        return plot, folder_date, folder
    return plot, row.cells.get("date", ""), row.place
