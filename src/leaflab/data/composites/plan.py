"""data/composites.jsonl: which training leaf goes on which backgrounds."""

from leaflab.data.records import PhotoFile, Record


class Composite(Record):
    leaf: PhotoFile
    backgrounds: tuple[PhotoFile, ...]
