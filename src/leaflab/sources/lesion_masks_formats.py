"""The files that people draw lesions in, each read as a lesion map."""

import base64
import io
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.lesion_regions import Flags
from leaflab.core.lesions import CLEAR, GROUND, LEAF, LESION, UNLABELLED, LesionMap
from leaflab.core.names import folded
from leaflab.core.pixels import opened_photo

PICTURE_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_COLOURS = {_BLACK: GROUND, (0, 176, 0): LEAF, (255, 0, 0): LESION}  # BRACOL's
_INDICES = {0: GROUND, 1: LEAF, 2: LESION, 255: UNLABELLED}
_NAMES = {
    LEAF: re.compile(r"(healthy )?(leaf|leaves)|healthy|叶片?"),
    GROUND: re.compile(r"background|ground|背景"),
    LESION: re.compile(r"(.* )?(lesion|spot|symptom|disease)s?|病斑"),
    UNLABELLED: re.compile(r"ignore"),
}  # in the order in which they are painted

SizeCheck = Callable[[tuple[int, int]], None]  # refuses a width and height, before any decoding
Shape = tuple[str, Callable[[int, int], Flags]]  # its label, and its pixels for a height and width


@dataclass(frozen=True)
class Drawing:
    place: str  # for messages
    photo: PurePosixPath  # what it calls its photo
    draw: Callable[[SizeCheck], LesionMap]


def drawings(folder: Path, names: Sequence[str], classes: Collection[str]) -> Iterator[Drawing]:
    """Pictures count only where there are no outlines: beside those, they are the photos."""
    outlines = [
        drawing
        for name in names
        if name.lower().endswith(".json")
        for drawing in _outlines(folder, PurePosixPath(name), classes)
    ]
    yield from outlines
    pictures = [] if outlines else [n for n in names if n.lower().endswith(PICTURE_SUFFIXES)]
    # A mask of 0 and 1 is a healthy leaf among indexed masks, and else a binary mask.
    indexed = cache(lambda: any(_has_lesion_index(folder / name) for name in pictures))
    for name in pictures:
        draw = partial(read_picture, folder / name, indexed=indexed)
        yield Drawing(name, PurePosixPath(name), draw)


def read_picture(
    file: Path, check: SizeCheck = lambda _: None, indexed: Callable[[], bool] = bool
) -> LesionMap:
    with opened_photo(file) as picture:
        size = picture.size
    check(size)
    with opened_photo(file) as picture:
        picture.load()
        codes = np.asarray(picture) if len(picture.getbands()) == 1 else None
        colours = picture.convert("RGBA")
    rgb = Image.alpha_composite(Image.new("RGBA", size, "black"), colours).convert("RGB")
    used: set[Any] = {colour for _, colour in rgb.getcolors(size[0] * size[1]) or ()}
    plane = np.asarray(rgb)
    if used <= _COLOURS.keys():
        drawn = np.where(plane[..., 0], LESION, plane[..., 1] > 0).astype(np.uint8)
        return _unless_outlined(drawn)
    if used <= {_BLACK, _WHITE}:
        return np.where(plane[..., 0], LESION, CLEAR).astype(np.uint8)
    if codes is None and all(len(set(colour)) == 1 for colour in used):
        codes = plane[..., 0]
    if codes is None:
        unknown = sorted(used - _COLOURS.keys())
    elif not (unknown := sorted(set(np.unique(codes).tolist()) - _INDICES.keys())):
        drawn = codes.astype(np.uint8)
        if not (drawn == LESION).any() and not indexed():
            drawn[drawn == 1] = LESION
        return _unless_outlined(drawn)
    raise LeaflabError(
        f"has {len(unknown)} unknown colours, such as {unknown[0]}; use black for the ground, "
        "(0, 176, 0) for leaf and (255, 0, 0) for lesions, or 0, 1 and 2, or white lesions on black"
    )


def _has_lesion_index(file: Path) -> bool:
    try:
        with opened_photo(file) as picture:
            return bool((np.asarray(picture.getchannel(0)) == LESION).any())
    except LeaflabError:
        return False  # named when its own turn comes


def _unless_outlined(drawn: LesionMap) -> LesionMap:
    """Where no leaf is drawn, what is left blank may be leaf or ground."""
    if not (drawn == LEAF).any():
        drawn[drawn == GROUND] = CLEAR
    return drawn


def _outlines(folder: Path, name: PurePosixPath, classes: Collection[str]) -> list[Drawing]:
    def drawing(place: str, photo: PurePosixPath, size: Any, shapes: Sequence[Shape]) -> Drawing:
        return Drawing(place, photo, partial(_paint, size, shapes, classes))

    try:
        content = json.loads((folder / name).read_bytes())
        if "shapes" in content:
            size = content["imageWidth"], content["imageHeight"]
            shapes = [(each["label"], partial(_labelme, each)) for each in content["shapes"]]
            return [drawing(str(name), name, size, shapes)]
        if "annotations" not in content:
            return []
        labels = {category["id"]: category["name"] for category in content["categories"]}
        by_photo = defaultdict(list)
        for each in content["annotations"]:
            shape = labels[each["category_id"]], partial(_coco, each.get("segmentation"))
            by_photo[each["image_id"]].append(shape)
        return [
            drawing(
                f"{name}, {photo['file_name']}",
                name.parent / photo["file_name"].replace("\\", "/"),
                (photo["width"], photo["height"]),
                by_photo[photo["id"]],
            )
            for photo in content["images"]
            if photo["id"] in by_photo  # the others may only be waiting to be drawn
        ]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise LeaflabError(
            f"labels.masks: {name} is no whole LabelMe or COCO file ({error!r})"
        ) from None


def _paint(
    size: Any, shapes: Sequence[Shape], classes: Collection[str], check: SizeCheck
) -> LesionMap:
    check(size)
    width, height = map(int, size)
    coded = [(_code(str(label), classes), pixels) for label, pixels in shapes]
    # A background that is drawn around the leaf must not cover it; one inside it is a hole.
    drawn = np.zeros((height, width), np.uint8)
    try:
        for code, pixels in sorted(coded, key=lambda shape: list(_NAMES).index(shape[0])):
            area = pixels(height, width)
            if code != GROUND or (drawn[~area] == LEAF).any():
                drawn[area] = code
    except (KeyError, TypeError, ValueError, IndexError, OSError) as error:
        raise LeaflabError(f"has a damaged outline ({error!r})") from None
    return _unless_outlined(drawn)


def _code(label: str, classes: Collection[str]) -> int:
    for code, pattern in _NAMES.items():
        if pattern.fullmatch(folded(label)):
            return code
    if folded(label) in map(folded, classes):
        return LESION
    raise LeaflabError(
        f"has the unknown label '{label}'; use leaf, lesion, background, ignore or a class's name"
    )


def _labelme(shape: dict[str, Any], height: int, width: int) -> Flags:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
    if kind == "mask":
        whole = Image.new("L", (width, height))
        with opened_photo(io.BytesIO(base64.b64decode(shape["mask"]))) as piece:
            whole.paste(piece.convert("L"), (int(points[0, 0]), int(points[0, 1])))
        return np.asarray(whole) > 0
    if kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        radius = np.hypot(*(points[1] - points[0]))
        points = points[0] + radius * np.column_stack([np.cos(turns), np.sin(turns)])
    elif kind != "polygon":
        raise LeaflabError(f"has a {kind}, which gives no area; draw a polygon")
    return _coco([points.ravel()], height, width)


def _coco(outline: Any, height: int, width: int) -> Flags:
    from pycocotools import mask

    if not outline:
        raise LeaflabError("has a box without an outline, which gives no area; draw polygons")
    if isinstance(outline, dict):
        packed = isinstance(outline["counts"], str)
        if outline["size"] != [height, width] or not (
            packed or sum(outline["counts"]) == height * width
        ):
            raise ValueError("its run lengths are of another size")
        runs = outline if packed else mask.frPyObjects(outline, height, width)
    else:
        corners = [np.array(part, float).reshape(-1, 2) for part in outline]
        # The library's memory grows with an outline's length, on or off the photo.
        if not all((abs(part) < 4 * max(height, width)).all() for part in corners):
            raise ValueError("it lies far outside the photo")
        if not (polygons := [part.ravel().tolist() for part in corners if len(part) > 2]):
            return np.zeros((height, width), bool)
        runs = mask.merge(mask.frPyObjects(polygons, height, width))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pixels = np.asarray(mask.decode(runs), bool)
    if pixels.sum() != mask.area(runs):  # runs that end early leave the rest as memory had it
        raise ValueError("its run lengths are cut off")
    return pixels
