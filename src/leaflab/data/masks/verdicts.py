"""data/masks.jsonl: whether each photo's mask may be pasted."""

from leaflab.data.records import Record

TRUSTED = "trusted"


class MaskVerdict(Record):
    digest: str  # the photo's
    verdict: str  # TRUSTED, or why the mask is held back
