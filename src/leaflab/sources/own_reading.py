"""Where each site's labels stand: in the table that labels.file names, one inside, or folders."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import class_key, some
from leaflab.core.tables import TABLE_SUFFIXES, Row
from leaflab.core.workspace import Workspace
from leaflab.sources.exports import names_of_numbers
from leaflab.sources.label_rows import LABEL_SUFFIXES, NoLabels, read_label_rows
from leaflab.sources.own_folders import label_by_folders
from leaflab.sources.own_labels import AND, Reading
from leaflab.sources.own_table import Table, label_by_tables, refuse_mostly_unmatched
from leaflab.sources.sites import Site, suffix_of
from leaflab.sources.stage import Columns, LabelSettings

_LEAST_AGREEMENT = 0.8  # between a table and the folders; a few photos may have been moved


def read_sites(
    sites: Sequence[Site], settings: LabelSettings, workspace: Workspace
) -> list[Reading]:
    """A site of which labels.file names no photo is read as if there were no such table."""
    named = _named_tables(sites, settings, workspace) if settings.file else [[] for _ in sites]
    plain = settings.model_copy(update={"columns": Columns(), "sheet": None})
    readings = []
    for site, tables in zip(sites, named, strict=True):
        if tables:
            reading = label_by_tables(list(site.digests), tables)
        else:
            # Headings that are set may be those of another site's table.
            tries = [plain] if settings.file else [settings, plain][: len(sites)]
            reading, tables = _read_unasked(site, tries, workspace)
        used = [table.file for table in tables]
        reading.used = used + _name_numbers(reading, site, used, settings, workspace)
        has_column = any(row.cells.get("split") for table in tables for row, _ in table.rows)
        if not has_column and {p.split for p in reading.photos if p.disease} <= {"train"}:
            # A lone train folder is all that has labels, so the test photos must come from it too.
            reading.photos = [photo._replace(split=None) for photo in reading.photos]
        readings.append(reading)
    for_tables = {"sheet": settings.sheet} | {f"columns.{k}": v for k, v in settings.columns}
    unused = [f"labels.{name}" for name, value in for_tables.items() if value is not None]
    if unused and not any(reading.used for reading in readings):
        causes = "".join(f"; {why}" for r in readings for why in r.refused_tables.values())
        raise LeaflabError(f"{some(unused)} is set, but labels.file names no table{causes}")
    return readings


def _named_tables(
    sites: Sequence[Site], settings: LabelSettings, workspace: Workspace
) -> list[list[Table]]:
    """Each site's share of labels.file: a path, or the name of tables inside the sites."""
    files = [workspace.resolve(str(settings.file))]
    if not files[0].is_file():
        ending = "/" + str(settings.file).replace("\\", "/")
        inside = [s.folder / f for s in sites for f in s.files if f"/{f}".endswith(ending)]
        if not inside:
            raise LeaflabError(f"labels.file: there is no table at {files[0]}")
        files = inside
    shares: list[list[Table]] = [[] for _ in sites]
    for file in files:
        rows = read_label_rows(
            file, settings, workspace.cache, lambda name: any(s.find(name) for s in sites), True
        )
        matched = _match(file, rows, sites)
        whole = Table(file, [(row, found) for row, _, found in matched])
        refuse_mostly_unmatched(whole, settings.max_unmatched)
        for index in {index for _, index, found in matched if found}:
            shares[index].append(Table(file, [(r, f) for r, at, f in matched if at == index]))
    return shares


def _match(file: Path, rows: list[Row], sites: Sequence[Site]) -> list[tuple[Row, int, list[str]]]:
    """Each row with its site and the files that it fits there.

    Cameras use their names again. A row that doesn't name its site goes to the site in which the
    table lies, or else to the one that the table fits best, or else to the earlier one.
    """
    fits = [[site.find(row.cells["file"], _beside(file, site)) for row in rows] for site in sites]
    if len(sites) == 1:
        return [(row, 0, found) for row, found in zip(rows, fits[0], strict=True)]
    longest_first = sorted(range(len(sites)), key=lambda at: -len(sites[at].name))
    named = [
        [at for at in longest_first if sites[at].is_named(cells["file"], cells.get("site", ""))][:1]
        for cells in (row.cells for row in rows)
    ]
    others = [number for number, site in enumerate(named) if not site]
    ranks = [
        (file.is_relative_to(site.folder), sum(bool(found[number]) for number in others))
        for site, found in zip(sites, fits, strict=True)
    ]
    order = sorted(range(len(sites)), key=ranks.__getitem__, reverse=True)
    first, second = order[:2]
    has_folders = len({posixpath.dirname(path) for path in sites[first].originals}) > 1
    bare = not any("/" in rows[number].cells["file"].replace("\\", "/") for number in others)
    if ranks[first] == ranks[second] and ranks[first][1] and has_folders and bare:
        raise LeaflabError(
            f"the rows of {file.name} fit {sites[first].name} and {sites[second].name} alike; "
            "move it into the folder that it labels, or give it a site column"
        )
    matched = []
    for number, row in enumerate(rows):
        among = named[number] or order
        index = next((at for at in among if fits[at][number]), among[0])
        matched.append((row, index, fits[index][number]))
    return matched


def _beside(table: Path, site: Site) -> str:
    inside = table.is_relative_to(site.folder)
    return posixpath.dirname(table.relative_to(site.folder).as_posix()) if inside else ""


def _read_unasked(
    site: Site, tries: Sequence[LabelSettings], workspace: Workspace
) -> tuple[Reading, list[Table]]:
    """Class folders give the labels. Without them, all tables that label the photos do."""
    settings, unclear = tries[0], None
    try:
        by_folders = label_by_folders(site.originals, site.hollow_folders(), settings)
    except LeaflabError as error:
        by_folders, unclear = Reading(), error
    has_classes = len(set(map(class_key, set(by_folders.diseases.values())))) > 1
    if has_classes and settings.folders:
        return by_folders, []
    tables, refused = _tables_inside(site, tries, workspace, needed=not has_classes)
    chosen = by_folders
    if has_classes:
        for table in tables:
            _refuse_other_labels(by_folders, table)
        tables = []
    elif tables:
        chosen = label_by_tables(list(site.digests), tables)
    if unclear and 2 * len(chosen.diseases) < len(site.originals):
        raise unclear
    chosen.refused_tables = refused
    return chosen, tables


def _tables_inside(
    site: Site, tries: Sequence[LabelSettings], workspace: Workspace, needed: bool
) -> tuple[list[Table], dict[str, str]]:
    """The tables that label photos, and why each of the others does not."""
    beside_photos = {posixpath.splitext(posixpath.basename(path))[0] for path in site.digests}
    tables, refused = [], dict[str, str]()
    for name in site.files:
        stem, suffix = posixpath.splitext(posixpath.basename(name))[0], suffix_of(name)
        if suffix not in LABEL_SUFFIXES or stem in beside_photos or name in site.derived:
            continue
        if "submission" in stem.lower():  # Kaggle's example, with made-up labels
            continue
        for settings in tries:
            try:
                tables.append(_table_inside(site, site.folder / name, settings, workspace))
                refused.pop(name, None)
                break
            except LeaflabError as error:
                is_table = suffix in TABLE_SUFFIXES and not isinstance(error, NoLabels)
                if needed and is_table and settings is tries[-1]:
                    raise
                refused.setdefault(name, str(error))
    return tables, refused


def _table_inside(site: Site, file: Path, settings: LabelSettings, workspace: Workspace) -> Table:
    rows = read_label_rows(file, settings, workspace.cache, lambda n: bool(site.find(n)), False)
    table = Table(file, [(row, found) for row, _, found in _match(file, rows, [site])])
    if not any(found for _, found in table.rows):
        raise NoLabels(f"{file.name} names none of the photos")
    refuse_mostly_unmatched(table, settings.max_unmatched)
    return table


def _refuse_other_labels(by_folders: Reading, table: Table) -> None:
    """The folders may be plots, and the table the labels; or it only names them otherwise."""
    folders = by_folders.diseases
    pairs = Counter(
        (class_key(folders[found[0]]), class_key(row.cells["disease"]))
        for row, found in table.rows
        if len(found) == 1 and found[0] in folders and row.cells["disease"]
    )
    agreed = [
        sum({pair[side]: count for pair, count in reversed(pairs.most_common())}.values())
        for side in (0, 1)
    ]
    if min(agreed) < _LEAST_AGREEMENT * pairs.total():
        raise LeaflabError(
            f"the folders ({some(sorted(set(folders.values())), 8)}) and {table.file.name} give "
            f"different labels; set labels.file to {table.file.name}, or labels.folders to disease"
        )


def _name_numbers(
    reading: Reading, site: Site, tables: list[Path], settings: LabelSettings, workspace: Workspace
) -> list[Path]:
    """Give numbered classes their names, and return the file that has them."""
    written = {*reading.diseases.values(), *reading.empty_classes}
    pieces = {label: label.replace(AND, " ").split() for label in written}
    if not written or not all(piece.isdecimal() for each in pieces.values() for piece in each):
        return []
    chosen = workspace.resolve(settings.names) if settings.names else None
    if (
        chosen
        and not chosen.is_file()
        and not (chosen := site.folder / str(settings.names)).exists()
    ):
        raise LeaflabError(f"labels.names: there is no file {settings.names}")
    near = [site.folder / f for f in site.files if f not in site.digests and f not in site.derived]
    near += [file for folder in {table.parent for table in tables} for file in folder.iterdir()]
    numbers = {int(piece) for each in pieces.values() for piece in each}
    names, file = names_of_numbers(numbers, sorted(set(near) - set(tables)), chosen)
    if not file:
        return []
    new = {label: AND.join(sorted(names[int(n)] for n in each)) for label, each in pieces.items()}
    reading.photos = [
        photo._replace(disease=new.get(photo.disease, "")) for photo in reading.photos
    ]
    reading.empty_classes = {new[label] for label in reading.empty_classes}
    reading.notes.append(f"Class names from {file.name}.")
    return [file]
