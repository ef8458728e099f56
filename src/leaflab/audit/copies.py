"""Which photos are copies or crops of one shot, judged by their pixels alone."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from leaflab.audit.candidates import keypoint_pairs, same_frame_pairs
from leaflab.audit.fingerprint import Fingerprints
from leaflab.audit.overlay import SAME_LEAF, SAME_SHOT, Affine, keypoint_mapping, overlay

_WHOLE = 0.45  # of the photo; a smaller crop may rightly show another leaf or disease


@dataclass(frozen=True)
class Copies:
    shots: DisjointSet  # copies and crops
    pictures: DisjointSet  # those that show much the same, and so should have the same label
    second_shots: list[tuple[int, int]]  # pairs that look like one leaf, photographed again


def join_equal(sets: DisjointSet, keys: Iterable[Hashable | None]) -> None:
    """Join the members that have the same key, where they have one."""
    firsts: dict[Hashable, int] = {}
    for member, key in enumerate(keys):
        if key is not None:
            sets.merge(firsts.setdefault(key, member), member)


def find_copies(digests: Sequence[str], prints: Fingerprints) -> Copies:
    copies = Copies(DisjointSet(range(len(digests))), DisjointSet(range(len(digests))), [])
    join_equal(copies.shots, digests)
    join_equal(copies.pictures, digests)

    def check(first: int, second: int, mapping: Affine) -> None:
        fit = overlay(prints["grey"][first], prints["grey"][second], mapping)
        if fit.agreement >= SAME_SHOT:
            copies.shots.merge(first, second)
            if fit.overlap >= _WHOLE:
                copies.pictures.merge(first, second)
        elif fit.agreement >= SAME_LEAF:
            copies.second_shots.append((first, second))

    for first, second, mapping in same_frame_pairs(prints):
        if not copies.pictures.connected(first, second):
            check(first, second, mapping)
    for first, second, mirrored in keypoint_pairs(prints):
        if copies.pictures.connected(first, second):
            continue
        if (found := keypoint_mapping(prints[first], prints[second], mirrored)) is not None:
            check(first, second, found)
    return copies
