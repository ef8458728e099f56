"""Which photos are copies or crops of one shot, judged by their pixels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from scipy.cluster.hierarchy import DisjointSet

from leaflab.audit.candidates import keypoint_pairs, same_frame_pairs
from leaflab.audit.fingerprint import Fingerprints
from leaflab.audit.overlay import (
    SAME_LEAF,
    SAME_SHOT,
    Affine,
    Fit,
    differs_in_a_speck,
    differs_in_one_place,
    keypoint_mapping,
    overlay,
    same_framing,
)
from leaflab.core.records import ListedPhoto
from leaflab.core.store import PhotoStore

_WHOLE = 0.45  # of the photo; a smaller crop may rightly show another leaf or disease
_MOST_MARKED = 3  # forms of one picture that differ by a watermark or a caption


@dataclass(frozen=True)
class Copies:
    shots: DisjointSet  # copies and crops
    pictures: DisjointSet  # those that show much the same, and so should have the same label
    second_shots: list[tuple[int, int]] = field(default_factory=list)  # one leaf, taken again
    on_one_backdrop: set[int] = field(default_factory=set)  # different leaves, a fixed camera

    def add(self, first: int, second: int, fit: Fit) -> None:
        if fit.agreement < SAME_SHOT:
            self.second_shots.append((first, second))
            return
        self.shots.merge(first, second)
        if fit.overlap >= _WHOLE:
            self.pictures.merge(first, second)


def join_equal(sets: DisjointSet, keys: Iterable[Hashable | None]) -> None:
    """Join the members that have the same key, where they have one."""
    firsts: dict[Hashable, int] = {}
    for member, key in enumerate(keys):
        if key is not None:
            sets.merge(firsts.setdefault(key, member), member)


def find_copies(photos: Sequence[ListedPhoto], prints: Fingerprints, store: PhotoStore) -> Copies:
    copies = Copies(DisjointSet(range(len(photos))), DisjointSet(range(len(photos))))
    for sets in (copies.shots, copies.pictures):
        join_equal(sets, (photo.digest for photo in photos))
    marked: dict[tuple[int, int], Fit] = {}

    def check(first: int, second: int, mapping: Affine) -> None:
        greys = prints["grey"][first], prints["grey"][second]
        if (fit := overlay(*greys, mapping)).agreement < SAME_LEAF:
            return
        if same_framing(mapping) and (
            differs_in_one_place(*greys, mapping)
            or differs_in_a_speck(store.pixels(photos[first]), store.pixels(photos[second]))
        ):
            marked[first, second] = fit
        else:
            copies.add(first, second, fit)

    for first, second, mapping in same_frame_pairs(prints):
        if not copies.pictures.connected(first, second):
            check(first, second, mapping)
    for first, second, mirrored in keypoint_pairs(prints):
        if copies.pictures.connected(first, second) or (second, first) in marked:
            continue
        if (found := keypoint_mapping(prints[first], prints[second], mirrored)) is not None:
            check(first, second, found)
    _judge_marked(marked, photos, copies)
    return copies


def _judge_marked(
    marked: dict[tuple[int, int], Fit], photos: Sequence[ListedPhoto], copies: Copies
) -> None:
    """What differs is a watermark where few pictures share the rest, and the leaf where many do."""
    pictures = [copies.pictures[index] for index in range(len(photos))]
    scenes = DisjointSet(pictures)
    for first, second in marked:
        scenes.merge(pictures[first], pictures[second])
    for (first, second), fit in marked.items():
        leaves = photos[first].leaf, photos[second].leaf
        declared_apart = all(leaves) and leaves[0] != leaves[1]
        if declared_apart or scenes.subset_size(pictures[first]) > _MOST_MARKED:
            copies.on_one_backdrop.update((first, second))
        else:
            copies.add(first, second, fit)
