"""What the audit needs of a photo, kept by content so that a rerun looks at new photos only."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from leaflab.audit.ground import is_plain
from leaflab.core.code import code_digest
from leaflab.core.files import write_bytes
from leaflab.core.likeness import LOOK_LENGTH, look_of
from leaflab.core.pixels import Pixels, UnreadablePhoto, exif_of, opened_photo
from leaflab.core.records import PhotoFile
from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order

THUMBNAIL = 64
KEYPOINTS = 64
_KEYPOINT_AREA = 128 * 128
_RANKS = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
_EXIF_DIRECTORY, _TIME_TAKEN = 0x8769, 0x9003

FINGERPRINT = np.dtype(
    [
        ("width", "<i4"),
        ("height", "<i4"),
        ("taken", "<f8"),  # in seconds; NaN where the camera left no time
        ("grey", "u1", (THUMBNAIL, THUMBNAIL)),  # squashed, so that stretched copies agree
        ("colours", "<f4", 216),  # of unit length
        ("tones", "<f4", 5 * len(_RANKS)),
        ("border", "u1", 24),  # the corners and the middle of each side
        ("plain", "?"),
        ("look", f"S{LOOK_LENGTH}"),
        ("keypoints", "<i4"),  # how many of the rows below are filled
        ("points", "<f4", (KEYPOINTS, 2)),  # in the thumbnail's coordinates
        ("descriptors", "u1", (2, KEYPOINTS, 32)),  # of each point, and of its mirror image
    ]
)
Fingerprints = NDArray[Any]


def fingerprint_photos(
    photos: Sequence[PhotoFile], store: PhotoStore
) -> tuple[Fingerprints, dict[int, str]]:
    """Each photo's fingerprint, and for those that are unreadable, why. Fills the store."""
    folder = store.folder / f"fingerprints-{code_digest(__file__)[:8]}"
    prints, unreadable = np.zeros(len(photos), FINGERPRINT), {}
    files = [folder / photo.digest[:2] / photo.digest for photo in photos]

    def take(index: int) -> None:
        try:
            pixels = store.pixels(photos[index])
            prints[index] = _fingerprint(pixels, _time_taken(store.file(photos[index])))
        except UnreadablePhoto as error:
            unreadable[index] = str(error)
        else:
            write_bytes(files[index], prints[index].tobytes())

    new = []
    for index, file in enumerate(files):
        try:
            prints[index] = np.frombuffer(file.read_bytes(), FINGERPRINT, 1)[0]
        except FileNotFoundError, ValueError:
            new.append(index)
    list(tqdm(map_in_order(take, new), "reading photos", len(new), delay=2, disable=None))
    return prints, unreadable


def _time_taken(file: Path) -> float:
    with opened_photo(file) as photo:
        # Asking a PNG without tags for them would decode it again.
        if photo.format == "PNG" and "exif" not in photo.info:
            return math.nan
        try:
            text = str(exif_of(photo).get_ifd(_EXIF_DIRECTORY)[_TIME_TAKEN])
            return datetime.strptime(text[:19], "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
        except KeyError, ValueError, OSError:
            return math.nan


def _fingerprint(pixels: Pixels, taken: float) -> Fingerprints:
    height, width = pixels.shape[:2]
    scale = math.sqrt(_KEYPOINT_AREA / (height * width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    sample = np.ascontiguousarray(pixels[:: height // 48 + 1, :: width // 48 + 1])
    colours = cv2.calcHist([sample], [0, 1, 2], None, [6, 6, 6], [0, 256] * 3).ravel()
    rows, columns = np.array([[0, 0, 0, 1, 1, 2, 2, 2], [0, 1, 2, 0, 2, 0, 1, 2]])

    record = np.zeros((), FINGERPRINT)
    record["width"], record["height"], record["taken"] = width, height, taken
    record["grey"] = cv2.resize(grey, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
    record["colours"] = np.sqrt(colours / colours.sum())
    record["border"] = pixels[rows * (height - 1) // 2, columns * (width - 1) // 2].ravel()
    record["tones"] = _tones(pixels)
    record["look"], record["plain"] = look_of(pixels), is_plain(pixels)
    _add_keypoints(record, grey)
    return record


def _tones(pixels: Pixels) -> NDArray[Any]:
    """How hue, shade and grain are spread in the middle, whatever the turn or the exposure."""
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    middle = pixels[top : top + side, left : left + side]
    small = cv2.resize(middle, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(np.log(small.astype(np.float32) + 8))
    y, x = np.ogrid[-1 : 1 : THUMBNAIL * 1j, -1 : 1 : THUMBNAIL * 1j]
    disc = x * x + y * y < 0.5
    grain = [abs(plane - cv2.GaussianBlur(plane, (0, 0), 1.5)) for plane in (green, red - green)]
    planes = np.array([red - green, blue - green, green - green[disc].mean(), *grain])[:, disc]
    return np.sort(planes)[:, (np.array(_RANKS) * disc.sum()).astype(int)].ravel()


def _add_keypoints(record: Fingerprints, grey: NDArray[Any]) -> None:
    height, width = grey.shape
    orb = cv2.ORB.create(KEYPOINTS, 1.25, 3, edgeThreshold=14, fastThreshold=12)
    if min(grey.shape) < 32 or not (found := orb.detect(grey)[:KEYPOINTS]):
        return
    # Described in one call, beside its mirror image: ORB itself knows turns but not mirrors.
    twins = [
        cv2.KeyPoint(2 * width - 1 - k.pt[0], k.pt[1], k.size, (180 - k.angle) % 360, 0, k.octave)
        for k in found
    ]
    described, descriptors = orb.compute(np.hstack([grey, grey[:, ::-1]]), [*found, *twins])
    points = np.asarray(cv2.KeyPoint.convert(described))
    plain = points[:, 0] < width
    if plain.sum() != len(found) or len(points) != 2 * len(found):
        return
    record["keypoints"] = count = len(found)
    record["points"][:count] = (points[plain] + 0.5) * THUMBNAIL / (width, height) - 0.5
    record["descriptors"][:, :count] = descriptors[plain], descriptors[~plain]
