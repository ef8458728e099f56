"""Which training leaves are pasted, on which backgrounds, and through which masks."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import cv2
import numpy as np

from leaflab.composites.stage import ClassCount, Composite, CompositeSettings, CompositeSummary
from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.names import some
from leaflab.core.pixels import Pixels
from leaflab.core.records import PhotoFile, PlacedPhoto, in_turns
from leaflab.masks.stage import NOT_PLAIN, TRUSTED
from leaflab.masks.store import MaskStore

# Training pastes every class equally often. A class needs this share of usable leaves, or this
# many, for its few not to be learned by heart.
_ENOUGH_SHARE, _ENOUGH_LEAVES = 0.25, 50
_HELD_OUT = "leaf also in validation or test"


def plan_composites(
    photos: Sequence[PlacedPhoto],
    verdicts: Mapping[str, str],
    backgrounds: Sequence[PhotoFile],
    settings: CompositeSettings,
) -> tuple[list[Composite], CompositeSummary]:
    """`verdicts` has one for each photo that got a mask."""
    held_out = {photo.group for photo in photos if photo.split != "train"}
    training = [photo for photo in photos if photo.split == "train" and not photo.field]
    judged: dict[str, dict[PlacedPhoto, str]] = defaultdict(dict)
    for photo in sorted(training, key=lambda p: digest_of(f"{settings.seed} {p.digest}".encode())):
        verdict = verdicts.get(photo.digest, NOT_PLAIN)
        judged[photo.disease][photo] = _HELD_OUT if photo.group in held_out else verdict
    trusted = [p for name in sorted(judged) for p, said in judged[name].items() if said == TRUSTED]
    pastable = {name: _pastable(judged[name]) for name in sorted(judged)}
    off_because = _reason_not_to_paste(photos, verdicts, len(trusted), len(training))
    if not off_because and (bare := [name for name in pastable if not pastable[name]]):
        off_because = (
            f"Every training leaf of {some(bare)} is also in validation or test. Pasting only the "
            "other classes would make the background a clue."
        )
    leaves = [] if off_because else _evenly(list(pastable.values()), settings.leaves)
    each = min(settings.backgrounds, len(backgrounds)) if leaves else 0

    def composite(leaf: PlacedPhoto) -> Composite:
        rng = random.Random(f"{settings.seed} {'' if settings.shared else leaf.digest}")
        scenes = tuple(
            rng.sample(backgrounds, len(backgrounds) if settings.shared else each)[:each]
        )
        if judged[leaf.disease][leaf] == TRUSTED:
            return Composite(leaf=_file(leaf), backgrounds=scenes)
        lender = random.Random(leaf.digest).choice(trusted)
        return Composite(leaf=_file(leaf), backgrounds=scenes, outline=_file(lender))

    plan = [composite(leaf) for leaf in sorted(leaves, key=lambda leaf: (leaf.source, leaf.path))]
    pasted = set(leaves)
    classes = {
        name: ClassCount(
            photos=len(members),
            leaves=len(members.keys() & pasted),
            borrowed=sum(members[photo] != TRUSTED for photo in members.keys() & pasted),
            held_back=Counter(
                sorted(v for p, v in members.items() if v != TRUSTED and p not in pasted)
            ),
        )
        for name, members in sorted(judged.items())
    }
    summary = CompositeSummary(
        leaves=len(plan), backgrounds=each, classes=classes, off_because=off_because
    )
    return plan, summary


def plan_masks(
    plan: Sequence[Composite], photos: Sequence[PlacedPhoto], masks: MaskStore
) -> Callable[[PhotoFile], Pixels]:
    """The mask of each leaf of the plan. Makes those that the cache has lost."""
    outlines = {row.leaf.digest: row.outline or row.leaf for row in plan}
    needed = {outline.digest for outline in outlines.values()}
    masks.ensure(photo for photo in photos if photo.digest in needed)
    return partial(_outlined, outlines, masks)  # no closure: loader processes get it pickled


def _outlined(outlines: Mapping[str, PhotoFile], masks: MaskStore, photo: PhotoFile) -> Pixels:
    outline = outlines.get(photo.digest, photo)
    if outline.digest == photo.digest:
        return masks.mask(photo)
    size = masks.photos.pixels(photo).shape[1::-1]
    return np.asarray(cv2.resize(masks.mask(outline), size), np.uint8)


def _file(photo: PhotoFile) -> PhotoFile:
    return PhotoFile(source=photo.source, path=photo.path, digest=photo.digest)


def _pastable(verdicts: Mapping[PlacedPhoto, str]) -> list[PlacedPhoto]:
    """Left unpasted, a class would be ruled out by a field background. So it borrows outlines."""
    usable = [photo for photo, verdict in verdicts.items() if verdict == TRUSTED]
    if len(usable) >= min(_ENOUGH_SHARE * len(verdicts), _ENOUGH_LEAVES):
        return usable
    return usable + [photo for photo, said in verdicts.items() if said not in (TRUSTED, _HELD_OUT)]


def _reason_not_to_paste(
    photos: Sequence[PlacedPhoto], verdicts: Mapping[str, str], trusted: int, training: int
) -> str | None:
    if not verdicts:
        return (
            f"Only {sum(photo.plain for photo in photos):,} of {len(photos):,} photos show a leaf "
            "on a plain ground, and the others have real backgrounds already."
        )
    if not trusted or trusted < min(_ENOUGH_SHARE * training, _ENOUGH_LEAVES):
        return f"Only {trusted:,} of {training:,} training leaves can be cut out and pasted."
    return None


def _evenly(by_class: Sequence[Sequence[PlacedPhoto]], limit: int | None) -> list[PlacedPhoto]:
    if limit is not None and limit < len(by_class):
        raise LeaflabError(
            f"composite.leaves is {limit}, but {len(by_class)} classes need one each"
        )
    return in_turns(by_class, limit)
