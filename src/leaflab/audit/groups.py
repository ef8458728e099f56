"""Groups of photos that may show the same leaf.

Declared leaves, copies and crops of one shot always share a group. Neighbouring shots join only
up to a size, or a class photographed in one sitting could not be split at all.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from scipy.cluster.hierarchy import DisjointSet

from leaflab.audit.copies import find_copies, join_equal
from leaflab.audit.fingerprint import Fingerprints
from leaflab.audit.ground import on_plain_ground
from leaflab.audit.neighbours import Frame, exported_copies, neighbour_pairs, read_frames
from leaflab.audit.runs import cut_runs
from leaflab.core.likeness import Looks
from leaflab.core.records import AuditedPhoto, ListedPhoto
from leaflab.core.store import PhotoStore

_NAME_LENGTH = 12


def group_photos(
    photos: Sequence[ListedPhoto], prints: Fingerprints, store: PhotoStore
) -> list[AuditedPhoto]:
    copies, frames = find_copies(photos, prints, store), read_frames(photos)
    join_equal(copies.shots, exported_copies(photos))
    shots = _roots(copies.shots)
    sure = _joined(shots)
    join_equal(sure, ((photo.source, photo.leaf) if photo.leaf else None for photo in photos))
    _join_named_crops(sure, photos, frames)

    next_door, nearby = (
        [
            (a, b)
            for a, b in (*copies.second_shots, *pairs)
            if _may_be_one_leaf(photos[a], photos[b])
        ]
        for pairs in neighbour_pairs(photos, frames, prints)
    )
    groups, leaves = _join_neighbours(photos, _roots(sure), shots, next_door, prints)
    group_names, leaf_names, shot_names = (_names(sets, photos) for sets in (groups, leaves, shots))
    near = defaultdict(set)
    for first, second in nearby:
        near[first].add(leaf_names[second])
        near[second].add(leaf_names[first])
    conflicts = _conflicts(_roots(copies.pictures), photos)
    plain = on_plain_ground(photos, prints["plain"].tolist())
    looks = _telling_looks(prints, shots, copies.on_one_backdrop)
    return [
        AuditedPhoto(
            **vars(photo),
            width=prints["width"][index],
            height=prints["height"][index],
            group=group_names[index],
            copy_group=shot_names[index],
            likely_leaf=leaf_names[index],
            near=tuple(sorted(near[index] - {leaf_names[index]})),
            conflict=conflicts[index],
            plain=plain[index],
            look=looks[index],
        )
        for index, photo in enumerate(photos)
    ]


def _roots(sets: DisjointSet) -> list[int]:
    return [sets[member] for member in sets]


def _joined(keys: Sequence[int], lists: Iterable[list[int]] = ()) -> DisjointSet:
    sets = DisjointSet(range(len(keys)))
    join_equal(sets, keys)
    for members in lists:
        for member in members:
            sets.merge(members[0], member)
    return sets


def _may_be_one_leaf(a: ListedPhoto, b: ListedPhoto) -> bool:
    return (a.disease, a.field) == (b.disease, b.field) and not (a.leaf and b.leaf)


def _join_neighbours(
    photos: Sequence[ListedPhoto],
    sure: list[int],
    shots: list[int],
    links: list[tuple[int, int]],
    prints: Fingerprints,
) -> tuple[list[int], list[int]]:
    """Each photo's group and likely leaf."""
    classes = [(photo.disease, photo.field) for photo in photos]
    units: dict[object, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, label in enumerate(classes):
        units[label][sure[index]].append(index)
    links_in = defaultdict(list)
    for link in links:
        links_in[classes[link[0]]].append(link)
    groups, leaves = [], []
    for label, own in links_in.items():
        count = len({shots[index] for unit in units[label].values() for index in unit})
        runs, likely = cut_runs(list(units[label].values()), own, prints["tones"], count)
        groups += runs
        leaves += likely
    return _roots(_joined(sure, groups)), _roots(_joined(sure, leaves))


def _telling_looks(prints: Fingerprints, shots: list[int], on_one_backdrop: set[int]) -> list[str]:
    """A look that a fixed backdrop gives to several leaves is none."""
    looks = [look.decode() for look in prints["look"]]
    shots_of = defaultdict(set)
    for index in on_one_backdrop:
        shots_of[looks[index]].add(shots[index])
    known = Looks(shots_of)
    for index in on_one_backdrop:
        if any(shots_of[look] - {shots[index]} for look in known.like(looks[index])):
            looks[index] = ""
    return looks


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
