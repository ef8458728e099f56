"""The table of corrections: what people decided about photos, laid over the photos' labels.

A row names its photo by content, so it survives a rename. A row typed by hand may give a path.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import PhotoFinder, folded
from leaflab.core.tables import FILE_HEADINGS, read_rows

COLUMNS = ("path", "disease", "severity", "exclude", "was", "id")
HEADINGS = {name: (name,) for name in COLUMNS} | {"path": ("path", *FILE_HEADINGS)}
ID_PREFIX = "id-"  # or a spreadsheet would turn some digests into numbers
_YES, _NO = ("yes", "y", "true", "x", "1"), ("", "no", "n", "false", "0")


@dataclass(frozen=True)
class Correction:
    path: str  # when it was decided
    disease: str = ""
    severity: str = ""  # a grade's name; empty keeps the photo's own
    exclude: bool = False
    was: str = ""  # the photo's own label when it was decided; empty where it had none
    digest: str = ""

    def disease_over(self, label: str | None) -> str | None:
        """A row that only confirms a label changes nothing, so its class can still be renamed."""
        confirms = label and folded(self.disease) == folded(self.was)
        return label if confirms or not self.disease else self.disease


def read_corrections(file: Path) -> list[Correction]:
    """No file, or one with only its headings, holds no corrections."""
    if not file.exists():
        return []
    corrections = []
    for row in read_rows(file, HEADINGS, ("path", "disease"), may_be_empty=True):
        path, disease, severity, exclude, was, id_ = (row.cells.get(name, "") for name in COLUMNS)
        digest = id_.lower().removeprefix(ID_PREFIX)
        if folded(exclude) not in _YES + _NO:
            raise LeaflabError(f"{row.place}: exclude is '{exclude}'; write yes, or leave it empty")
        if not re.fullmatch("([0-9a-f]{32})?", digest):
            raise LeaflabError(f"{row.place}: '{id_}' is no photo's id; empty it to go by the path")
        if not (path or digest):
            raise LeaflabError(f"{row.place}: the path of the photo is missing")
        corrections.append(
            Correction(path, disease, severity, folded(exclude) in _YES, was, digest)
        )
    return corrections


def match_corrections(
    corrections: Iterable[Correction], digests: Mapping[str, str]
) -> tuple[dict[str, Correction], list[Correction]]:
    """Each photo's correction by its digest, and the rows that fit no photo.

    `digests` has every photo by its path, labelled or not. Of two rows for a photo the later wins.
    """
    known, finder = set(digests.values()), PhotoFinder(digests)
    matched, unmatched = {}, []
    for correction in corrections:
        if correction.digest:  # never by its path too: cameras use their file names again
            fitting = {correction.digest} & known
        else:
            fitting = {digests[path] for path in finder.find(correction.path)}
        if len(fitting) > 1:
            raise LeaflabError(
                f"the correction of '{correction.path}' fits {len(fitting)} photos; add its folder"
            )
        if fitting:
            matched[fitting.pop()] = correction
        else:
            unmatched.append(correction)
    return matched, unmatched
