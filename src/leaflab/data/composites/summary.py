"""data/composite-summary.json: what was pasted, what was held back, and why."""

from leaflab.data.records import LeftOut, Record


class ClassCount(Record):
    photos: int  # training photos, without those from the field
    leaves: int  # of those, the ones that are pasted
    held_back: dict[str, int]  # by reason


class CompositeSummary(Record):
    leaves: int = 0
    backgrounds: int = 0  # for each leaf
    classes: dict[str, ClassCount] = {}
    off_because: str | None = None  # a sentence, where nothing is pasted
    backgrounds_left_out: tuple[LeftOut, ...] = ()
    ssim: float | None = None  # means over a sample of composites, against their leaves' photos
    psnr: float | None = None
