"""What names and times say: which photos are crops of one shot, or were taken in a row."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from leaflab.audit.fingerprint import Fingerprints
from leaflab.core.records import ListedPhoto

_RANDOM_ID = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}_*"
    r"|(?<![a-z0-9])(?=\d*[a-f]+\d+[a-f]|[a-f]*\d+[a-f]+\d)[0-9a-f]{8,}(?![a-z0-9])"
)
_TIME = re.compile(r"(20\d\d)\D?(\d\d)\D?(\d\d)(?:\D| at )?(\d\d)\D?(\d\d)\D?(\d\d)")
_NUMBER = re.compile(r"(?<!\d)\d{1,12}(?![a-z\d])")
_COUNTER = re.compile(r"\D*\d{3,}\W*")  # the 001 of day1_001 counts frames; it names no crop
_MOST_OF_ONE_SHOT = 20
_MOST_REPEATED = 0.2
_FRAMES_APART = 3
_SECONDS_APART = 20
_MOST_NEARBY = 12  # on either side, so that a burst costs no more than its length
_EXPORT_TAIL = re.compile(r"(_[a-z]{3,4}[.-]rf[.-][0-9a-z]{8,})+$")  # Roboflow's
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MOST_EXPORTED = 50

Run = Sequence[tuple[float, int]]  # photos by their frame or time, in order


class Frame(NamedTuple):
    series: str  # the name up to the number, and the folder where numbers start again in each
    number: int
    suffix: str  # such as the _3 of IMG_3028_3


def time_in_name(path: str) -> float | None:
    """In seconds, from names such as IMG_20240131_093005."""
    match = _TIME.search(posixpath.basename(path))
    try:
        moment = datetime.strptime("".join(match.groups()), "%Y%m%d%H%M%S") if match else None
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp() if moment else None


def exported_copies(photos: Sequence[ListedPhoto]) -> list[tuple[str, str, str] | None]:
    """What augmented copies of one photo share: its name before Roboflow's tail, or a UUID."""

    def origin(photo: ListedPhoto) -> tuple[str, str, str] | None:
        stem = _stem(photo)
        if _EXPORT_TAIL.search(stem):
            return photo.source, photo.disease, _EXPORT_TAIL.sub("", stem)
        uuid = _UUID.search(stem)
        # A UUID before a plain number names a session, and the number its shots.
        if uuid and not re.fullmatch(r"\W*_?\d+", stem[uuid.end() :]):
            return photo.source, photo.disease, uuid[0]
        return None

    keys = list(map(origin, photos))
    counts, sizes = Counter(keys), Counter(photo.disease for photo in photos)
    # Many unrelated photos may have been called `image`.
    return [
        key if key and counts[key] <= min(_MOST_EXPORTED, sizes[key[1]] / 3) else None
        for key in keys
    ]


def _stem(photo: ListedPhoto) -> str:
    return posixpath.splitext(posixpath.basename(photo.path))[0].casefold()


def read_frames(photos: Sequence[ListedPhoto]) -> dict[int, Frame]:
    """The frame of each photo whose name has one, by the photo's index.

    It is the first number that few photos of the class share: in `GHLB2 Leaf 55.1`, 55.
    """
    readings = [_readings(photo) for photo in photos]
    class_sizes = Counter(photo.disease for photo in photos)
    sharing = Counter(
        (photo.disease, frame[:2])
        for photo, frames in zip(photos, readings, strict=True)
        for frame in frames
    )
    frames = {}
    for index, photo in enumerate(photos):
        most = min(_MOST_OF_ONE_SHOT, class_sizes[photo.disease] / 4)
        fitting = [f for f in readings[index] if sharing[photo.disease, f[:2]] <= most]
        if fitting:
            frames[index] = fitting[0]
    return _apart_where_restarted(frames, photos)


def _readings(photo: ListedPhoto) -> list[Frame]:
    if time_in_name(photo.path) is not None:
        return []
    name = _RANDOM_ID.sub("", _EXPORT_TAIL.sub("", _stem(photo)))
    return [
        Frame(f"{photo.source}/{name[: number.start()]}", int(number[0]), name[number.end() :])
        for number in _NUMBER.finditer(name)
        if not _COUNTER.fullmatch(name, number.end())
    ]


def _apart_where_restarted(
    frames: dict[int, Frame], photos: Sequence[ListedPhoto]
) -> dict[int, Frame]:
    """One camera numbers across folders; a renaming tool starts at 1 in each."""
    homes = {i: f"{posixpath.dirname(photos[i].path)}/{photos[i].disease}/" for i in frames}
    homes_of: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for index, frame in frames.items():
        homes_of[frame.series][frame.number].add(homes[index])
    restarted = {
        series
        for series, numbers in homes_of.items()
        if sum(len(found) for found in numbers.values() if len(found) > 1)
        > _MOST_REPEATED * sum(map(len, numbers.values()))
    }
    return {
        i: frame._replace(series=homes[i] + frame.series) if frame.series in restarted else frame
        for i, frame in frames.items()
    }


def neighbour_pairs(
    photos: Sequence[ListedPhoto], frames: Mapping[int, Frame], prints: Fingerprints
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Each shot with the next one, and with all that follow within a few frames or seconds."""
    runs = [(run, _FRAMES_APART) for run in _by_frame(photos, frames, prints)]
    runs += [(run, _SECONDS_APART) for run in _by_time(photos, prints)]

    def pairs(reach: int) -> list[tuple[int, int]]:
        return [
            (first, second)
            for run, limit in runs
            for at, (earlier, first) in enumerate(run, 1)
            for later, second in run[at : at + reach]
            if later - earlier <= limit
        ]

    return pairs(1), pairs(_MOST_NEARBY)


def _by_frame(
    photos: Sequence[ListedPhoto], frames: Mapping[int, Frame], prints: Fingerprints
) -> Iterator[Run]:
    runs = defaultdict(list)
    for index, frame in frames.items():
        runs[frame.series, photos[index].disease].append((frame.number, index))
    for (series, _), run in runs.items():
        run.sort()
        # A bare 17, or the (17) of a renaming tool, is as often a download's order as a camera's.
        if not series.endswith(("/", "(")) or _in_shooting_order(
            [index for _, index in run], prints
        ):
            yield run


def _in_shooting_order(indices: list[int], prints: Fingerprints) -> bool:
    tones = prints["tones"][indices]
    for points in (prints["colours"][indices], tones / (tones.std(0) + 1e-3)):
        next_door, far = (
            np.median(((points - np.roll(points, step, axis=0)) ** 2).sum(1))
            for step in (1, len(indices) // 2)
        )
        if next_door < 0.6 * far:
            return True
    return False


def _by_time(photos: Sequence[ListedPhoto], prints: Fingerprints) -> Iterator[Run]:
    runs = defaultdict(list)
    for index, (photo, tagged) in enumerate(zip(photos, prints["taken"].tolist(), strict=True)):
        taken = time_in_name(photo.path) if math.isnan(tagged) else tagged
        if taken is not None:
            runs[photo.source, photo.disease].append((taken, index))
    return map(sorted, runs.values())
