"""Which photos are copies or crops of one shot, judged by their pixels alone."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from leaflab.audit.candidates import keypoint_pairs, same_frame_pairs
from leaflab.audit.fingerprint import Fingerprints
from leaflab.audit.overlay import SAME_LEAF, SAME_SHOT, Affine, keypoint_mapping, overlay


class Unions:
    def __init__(self, count: int) -> None:
        self._parents = list(range(count))
        self._sizes = [1] * count

    def root(self, member: int) -> int:
        while (parent := self._parents[member]) != member:
            self._parents[member] = member = self._parents[parent]
        return member

    def roots(self) -> list[int]:
        return [self.root(member) for member in range(len(self._parents))]

    def joined(self, first: int, second: int) -> bool:
        return self.root(first) == self.root(second)

    def join(self, first: int, second: int, up_to: float = float("inf")) -> None:
        """Unless the joined set would hold more than `up_to`."""
        first, second = self.root(first), self.root(second)
        if first != second and self._sizes[first] + self._sizes[second] <= up_to:
            self._parents[second] = first
            self._sizes[first] += self._sizes[second]

    def join_equal(self, keys: Iterable[Hashable | None]) -> None:
        """Join the members that have the same key, where they have one."""
        firsts: dict[Hashable, int] = {}
        for member, key in enumerate(keys):
            if key is not None:
                self.join(firsts.setdefault(key, member), member)


_WHOLE = 0.45  # of the photo; a smaller crop may rightly show another leaf or disease


@dataclass(frozen=True)
class Copies:
    shots: Unions  # copies and crops
    pictures: Unions  # those that show much the same, and so should have the same label
    second_shots: list[tuple[int, int]]  # pairs that look like one leaf, photographed again


def find_copies(digests: Sequence[str], prints: Fingerprints) -> Copies:
    copies = Copies(Unions(len(digests)), Unions(len(digests)), [])
    copies.shots.join_equal(digests)
    copies.pictures.join_equal(digests)

    def check(first: int, second: int, mapping: Affine) -> None:
        fit = overlay(prints["grey"][first], prints["grey"][second], mapping)
        if fit.agreement >= SAME_SHOT:
            copies.shots.join(first, second)
            if fit.overlap >= _WHOLE:
                copies.pictures.join(first, second)
        elif fit.agreement >= SAME_LEAF:
            copies.second_shots.append((first, second))

    for first, second, mapping in same_frame_pairs(prints):
        if not copies.pictures.joined(first, second):
            check(first, second, mapping)
    for first, second, mirrored in keypoint_pairs(prints):
        if copies.pictures.joined(first, second):
            continue
        if (found := keypoint_mapping(prints[first], prints[second], mirrored)) is not None:
            check(first, second, found)
    return copies
