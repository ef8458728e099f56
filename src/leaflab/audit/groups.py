"""Groups of photos that show the same leaf.

Declared leaves, copies and crops of one shot always share a group. Neighbouring shots join only
up to a size, or a class photographed in one sitting could not be split at all.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from scipy.cluster.hierarchy import DisjointSet

from leaflab.audit.copies import find_copies, join_equal
from leaflab.audit.fingerprint import Fingerprints
from leaflab.audit.ground import on_plain_ground
from leaflab.audit.neighbours import Frame, neighbour_pairs, read_frames
from leaflab.core.records import AuditedPhoto, ListedPhoto

_MOST_OF_A_CLASS = 0.08
_MOST_SHOTS = 40
_SHOTS_OF_A_LEAF = 4
_NAME_LENGTH = 12


def group_photos(photos: Sequence[ListedPhoto], prints: Fingerprints) -> list[AuditedPhoto]:
    copies, frames = find_copies([photo.digest for photo in photos], prints), read_frames(photos)
    shots, groups = _roots(copies.shots), DisjointSet(range(len(photos)))
    join_equal(groups, shots)
    join_equal(groups, ((p.source, p.leaf) if p.leaf else None for p in photos))
    _join_named_crops(groups, photos, frames)

    limits = _size_limits(photos, shots)
    for first, second in (*copies.second_shots, *neighbour_pairs(photos, frames, prints)):
        a, b = photos[first], photos[second]
        joinable = (a.disease, a.field) == (b.disease, b.field) and not (a.leaf and b.leaf)
        size = groups.subset_size(first) + groups.subset_size(second)
        if joinable and size <= limits[a.disease, a.field]:
            groups.merge(first, second)

    group_names, shot_names = _names(_roots(groups), photos), _names(shots, photos)
    plain = on_plain_ground(photos, prints["plain"].tolist())
    conflicts = _conflicts(_roots(copies.pictures), photos)
    return [
        AuditedPhoto(
            **vars(photo),
            width=prints["width"][index],
            height=prints["height"][index],
            group=group_names[index],
            copy_group=shot_names[index],
            conflict=conflicts[index],
            plain=plain[index],
            look=prints["look"][index].decode(),
        )
        for index, photo in enumerate(photos)
    ]


def _roots(sets: DisjointSet) -> list[int]:
    return [sets[member] for member in sets]


def _join_named_crops(
    groups: DisjointSet, photos: Sequence[ListedPhoto], frames: Mapping[int, Frame]
) -> None:
    """IMG_3028, IMG_3028_3 and IMG_3028 copy, unless the user declared their leaves."""
    undeclared = {index: frame for index, frame in frames.items() if not photos[index].leaf}
    # Two classes' plain IMG_3028 are likelier two cameras than one shot.
    cropped = {frame[:2] for frame in undeclared.values() if frame.suffix[:1] == "_"}
    keys = {
        index: (frame[:2], None if frame[:2] in cropped else photos[index].disease)
        for index, frame in undeclared.items()
    }
    join_equal(groups, map(keys.get, range(len(photos))))


def _size_limits(photos: Sequence[ListedPhoto], shots: list[int]) -> dict[tuple[str, bool], float]:
    classes = [(photo.disease, photo.field) for photo in photos]
    shot_counts = Counter(label for label, _ in set(zip(classes, shots, strict=True)))
    limits = {}
    for label, size in Counter(classes).items():
        count = shot_counts[label]
        most = min(_MOST_SHOTS, max(_MOST_OF_A_CLASS * count, min(_SHOTS_OF_A_LEAF, count / 7)))
        limits[label] = most * size / count  # in photos, so copies count for their shot
    return limits


def _names(roots: list[int], photos: Sequence[ListedPhoto]) -> list[str]:
    """Each set is named after its least digest, which new photos seldom change."""
    names: dict[int, str] = {}
    for root, photo in zip(roots, photos, strict=True):
        names[root] = min(photo.digest, names.get(root, photo.digest))
    # The letter keeps a spreadsheet from reading 12e345 as a number.
    return [f"g{names[root][:_NAME_LENGTH]}" for root in roots]


def _conflicts(roots: list[int], photos: Sequence[ListedPhoto]) -> list[bool]:
    diseases, grades = defaultdict(set), defaultdict(set)
    for root, photo in zip(roots, photos, strict=True):
        diseases[root].add(photo.disease)
        grades[root].add(photo.severity)
    return [len(diseases[root]) > 1 or len(grades[root] - {None}) > 1 for root in roots]
