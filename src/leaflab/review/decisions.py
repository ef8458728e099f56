"""Saving decisions in the table of corrections, which a person may be editing too."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from leaflab.core.errors import LeaflabError
from leaflab.core.files import atomic_path, digest_of
from leaflab.core.records import Record
from leaflab.core.tables import ID_PREFIX, read_grid, write_csv
from leaflab.sources.corrections import (
    COLUMNS,
    HEADINGS,
    Correction,
    match_corrections,
    read_corrections,
)
from leaflab.sources.rollback import TableHistory


class Decision(Record):
    """What the page knows of a correction. An empty one is no decision."""

    disease: str = ""
    severity: str = ""
    exclude: bool = False

    @classmethod
    def of(cls, correction: Correction | None) -> Decision:
        return cls.model_validate(correction or {}, from_attributes=True)


class DecidedElsewhere(LeaflabError):
    pass


@dataclass(frozen=True)
class DecisionTable:
    """Nothing is held in memory: each call reads the file as it is now."""

    file: Path
    digests: Mapping[str, str]  # of the photos under review, by path
    cache: Path

    def read(self) -> dict[str, Correction]:
        return match_corrections(read_corrections(self.file), self.digests)[0]

    def save(self, correction: Correction, expected: Decision) -> None:
        """Replace the photo's decision, provided that it is still the one that the page showed."""
        name = digest_of(os.fsencode(self.file))
        with FileLock(self.cache / "locks" / f"{name}.lock"):
            history = TableHistory(self.file, self.cache)
            history.keep_what_was_lost()
            current = self.read().get(correction.digest)
            if Decision.of(current) != expected:
                raise DecidedElsewhere(
                    f"{correction.path} was decided in another tab or in the table"
                )
            typed_by_hand = bool(current and not current.digest)
            cells = self._with(correction, typed_by_hand)
            with atomic_path(self.file) as scratch:
                write_csv(scratch, cells[0], cells[1:])
                with scratch.open("r+b") as written:  # an hour's decisions must outlast a power cut
                    os.fsync(written.fileno())
            history.note()

    def _with(self, correction: Correction, overrules: bool) -> list[list[str]]:
        """The table's cells, with the photo's row last. A person's own columns and notes stay."""
        cells, top, columns = [list[str]()], 0, dict[str, int]()
        if self.file.exists():
            cells, top, columns = read_grid(self.file, HEADINGS, ("path", "disease"))
        for name in COLUMNS:
            if name not in columns:
                columns[name] = len(cells[top])
                cells[top].append(name)
        width, at = len(cells[top]), columns["id"]
        kept, row = cells[: top + 1], [""] * width
        for old in cells[top + 1 :]:
            old += [""] * (width - len(old))
            if correction.digest in old[at].lower():
                row = [cell or earlier for cell, earlier in zip(old, row, strict=False)]
            elif any(old):
                kept.append(old)
        has_notes = any(cell for index, cell in enumerate(row) if index not in columns.values())
        values = vars(correction) | {"exclude": "yes" * correction.exclude}
        for name, index in columns.items():
            row[index] = ID_PREFIX + correction.digest if name == "id" else values[name]
        needed = Decision.of(correction) != Decision() or has_notes or overrules
        return [*kept, row] if needed else kept
