"""Which training leaves are pasted, and on which backgrounds."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

from leaflab.composites.stage import ClassCount, Composite, CompositeSettings, CompositeSummary
from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.records import PhotoFile, PlacedPhoto
from leaflab.masks.stage import TRUSTED

# Training pastes every class equally often. A class needs this share of usable leaves, or this
# many, for its few not to be learned by heart.
_ENOUGH_SHARE, _ENOUGH_LEAVES = 0.25, 50


def plan_composites(
    photos: Sequence[PlacedPhoto],
    verdicts: Mapping[str, str],
    backgrounds: Sequence[PhotoFile],
    settings: CompositeSettings,
) -> tuple[list[Composite], CompositeSummary]:
    held_out = {photo.group for photo in photos if photo.split != "train"}
    usable: dict[str, list[PlacedPhoto]] = defaultdict(list)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for photo in sorted(photos, key=lambda p: digest_of(f"{settings.seed} {p.digest}".encode())):
        if photo.split == "train" and not photo.field:
            shared = photo.group in held_out
            verdict = "leaf also in validation or test" if shared else verdicts[photo.digest]
            counts[photo.disease][verdict] += 1
            if verdict == TRUSTED:
                usable[photo.disease].append(photo)

    off_because = _reason_not_to_paste(counts)
    leaves = [] if off_because else _evenly([usable[c] for c in sorted(usable)], settings.leaves)
    each = min(settings.backgrounds, len(backgrounds)) if leaves else 0
    plan = [
        Composite(
            leaf=PhotoFile(source=leaf.source, path=leaf.path, digest=leaf.digest),
            backgrounds=tuple(
                random.Random(f"{settings.seed} {leaf.digest}").sample(backgrounds, each)
            ),
        )
        for leaf in sorted(leaves, key=lambda leaf: (leaf.source, leaf.path))
    ]
    pasted = Counter(leaf.disease for leaf in leaves)
    classes = {
        disease: ClassCount(
            photos=count.total(),
            leaves=pasted[disease],
            held_back={reason: n for reason, n in sorted(count.items()) if reason != TRUSTED},
        )
        for disease, count in sorted(counts.items())
    }
    summary = CompositeSummary(
        leaves=len(plan), backgrounds=each, classes=classes, off_because=off_because
    )
    return plan, summary


def _reason_not_to_paste(counts: Mapping[str, Counter[str]]) -> str | None:
    if not counts:
        return "All training photos are from the field."
    scarce = [
        f"{disease} ({count[TRUSTED]} of {count.total()})"
        for disease, count in sorted(counts.items())
        if count[TRUSTED] < min(_ENOUGH_SHARE * count.total(), _ENOUGH_LEAVES)
    ]
    if scarce:
        return (
            f"Too few leaves can be pasted in {', '.join(scarce)}. Pasting only the other "
            "classes would make the background a clue, so none is pasted."
        )
    return None


def _evenly(by_class: Sequence[Sequence[PlacedPhoto]], limit: int | None) -> list[PlacedPhoto]:
    if limit is not None and limit < len(by_class):
        raise LeaflabError(
            f"composite.leaves is {limit}, but {len(by_class)} classes need one each"
        )
    return [leaf for leaf in chain(*zip_longest(*by_class)) if leaf][:limit]
