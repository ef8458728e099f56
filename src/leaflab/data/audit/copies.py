"""Which photos are copies or crops of one shot, judged by their pixels alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from leaflab.data.audit.candidates import keypoint_pairs, same_frame_pairs
from leaflab.data.audit.fingerprint import Fingerprints
from leaflab.data.audit.mapping import Affine, keypoint_mapping
from leaflab.data.audit.overlay import SAME_LEAF, SAME_SHOT, overlay
from leaflab.data.audit.unions import Unions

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
