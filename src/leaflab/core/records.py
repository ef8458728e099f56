"""The tables that stages hand on, as JSON with one record a line.

No record holds a location or a time, so a clone elsewhere gets the same bytes and reruns nothing.
"""

from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from leaflab.core.files import write_text

Part = Literal["train", "val", "test", "field_val", "field"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def save(self, target: Path) -> None:
        write_text(target, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, source: Path) -> Self:
        return cls.model_validate_json(source.read_bytes())


class PhotoFile(Record):
    source: str  # a key of data/locations.json, which gives the folder on this machine
    path: str  # within that folder, with forward slashes
    digest: str  # of the file's bytes


class ListedPhoto(PhotoFile):
    """A row of data/listing.jsonl."""

    disease: str
    severity: int | None = None  # an index into Severity.grades
    leaf: str | None = None  # the group that the user or the data set declares
    given_split: Literal["train", "val", "test"] | None = None
    field: bool = False  # taken in the field, in a data set that tells lab from field
    mask: str | None = None  # path of an exact leaf mask in the same source
    lesions: str | None = None  # digest of its lesion mask
    site: str | None = None  # where it was taken, in a data set of several places


class AuditedPhoto(ListedPhoto):
    """A row of data/photos.jsonl: a readable photo."""

    width: int  # upright and as stored for training
    height: int
    group: str  # photos that may show the same leaf
    copy_group: str  # copies and crops of one shot; never spans two groups
    likely_leaf: str = ""  # between those two, since a group may hold a run of several leaves
    near: tuple[str, ...] = ()  # other likely leaves with a photo that was taken just beside it
    conflict: bool = False  # a copy of it has another label
    plain: bool = False  # a leaf on a plain ground, judged by the pixels
    look: str = ""  # see core.likeness

    @property
    def outdoors(self) -> bool:
        return self.field or not self.plain


class PlacedPhoto(AuditedPhoto):
    """A row of data/split.jsonl."""

    split: Part


class LeftOut(Record):
    path: str
    reason: str


class Severity(Record):
    grades: tuple[str, ...]  # from none to worst
    unit: Literal["grade", "fraction", "percent"]
    limits: tuple[float, ...] = ()  # each grade's largest lesion share, but for the last


class Labels(Record):
    """data/labels.json: what a model of these photos can answer."""

    classes: tuple[str, ...]
    healthy: tuple[str, ...] = ()
    severity: Severity | None = None
    lesions: bool = False  # some photos have lesion masks

    @property
    def grades(self) -> tuple[str, ...]:
        return self.severity.grades if self.severity else ()


class Credit(Record):
    name: str
    licence: str
    authors: str


class Dataset(Record):
    """data/dataset.json."""

    name: str
    crop: str | None = None
    synthetic: bool = False
    credits: tuple[Credit, ...] = ()


def write_table(target: Path, rows: Iterable[Record]) -> None:
    # No rows give a blank line, since DVC warns of each empty file.
    write_text(target, "\n".join(row.model_dump_json(exclude_defaults=True) for row in rows) + "\n")


def read_table[Row: Record](source: Path, row_type: type[Row]) -> list[Row]:
    return [row_type.model_validate_json(line) for line in source.read_bytes().splitlines() if line]


def random_sample(photos: Iterable[PlacedPhoto], limit: int | None = None) -> list[PlacedPhoto]:
    """Digests are as good as a shuffle, and the same on every machine."""
    return sorted(photos, key=lambda photo: (photo.digest, photo.path))[:limit]


def in_turns[Item](classes: Iterable[Iterable[Item]], limit: int | None) -> list[Item]:
    """The first row of each class, then the second of each, so that a limit misses no rare one."""
    return list(islice(filter(None, chain(*zip_longest(*classes))), limit))
