"""Leaves that lie apart on a plain ground, such as a sheet of paper or a scanner's lid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from leaflab.core.lesion_regions import Flags, regions
from leaflab.core.lesions import LEAST_BESIDE_LARGEST, is_cut_off
from leaflab.core.pixels import Pixels

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the photo
Numbers = NDArray[np.intp]  # each pixel's leaf, from 1; 0 is the ground
Plane = NDArray[np.floating[Any]]
Frame = tuple[Plane, Plane, float]  # a cut-out's centre, axes and width

_GLANCE_SIDE = 110  # the short side at which every photo is checked for several leaves
_SEARCH_SIDE = 400  # at which they are then told apart
_LARGEST_SIDE = 2400  # and at which they are cut out
_LEAST_TINT = 0.055  # how far a leaf's colour lies from the ground's, whatever the light
_LEAF_TINT = 0.03
_DARKEST_SHADOW = 0.3  # of the ground's light
_PLAIN_BORDER = 0.8  # the share of the frame's border that must be bare ground
_LEAST_AREA = 0.002  # of the photo
_FILL = 0.92  # of its new frame, by a leaf that is cut out


@dataclass(frozen=True)
class Leaf:
    box: Box
    pixels: Pixels  # a photo of it alone
    cut_off: bool  # by the frame of the whole photo, which its own no longer shows


def leaf_pixels(pixels: Pixels) -> Flags | None:
    """What lies on the ground, with its holes filled; None if the ground is not plain."""
    # Tint, not brightness, so that shadows and dim corners stay ground.
    light, tints = _light_and_tints(pixels)
    ground = np.median([_border(plane) for plane in (light, *tints)], axis=1)
    apart = np.hypot(tints[0] - ground[1], tints[1] - ground[2])
    if np.mean(_border(apart) < _LEAST_TINT) < _PLAIN_BORDER or _is_green(ground[1:]):
        return None
    tinted = apart[apart > _LEAST_TINT]
    # Up to halfway to the leaves' own tint, so that a blurred edge is split fairly.
    limit = np.clip(np.median(tinted) / 2 if tinted.size else 0, _LEAST_TINT, 2 * _LEAST_TINT)
    lying = (apart > limit) | (light < _DARKEST_SHADOW * ground[0])
    bare, _ = regions(np.pad(~lying, 1, constant_values=True))
    return np.asarray(bare[1:-1, 1:-1] != bare[0, 0])


def separate(
    pixels: Pixels, reload: Callable[[int], Pixels], height: int, width: int
) -> list[Leaf]:
    """The leaves in reading order, framed for an input of this size; empty unless it has several.

    `reload` decodes the photo again with a given short side.
    """
    step = max(1, min(pixels.shape[:2]) // _GLANCE_SIDE)
    if not _several(pixels[::step, ::step])[1]:
        return []
    small = reload(_SEARCH_SIDE)
    numbers, leaves = _several(small)
    if not leaves:
        return []
    places = [np.argwhere(numbers == leaf)[:, ::-1] + 0.5 for leaf in leaves]
    frames = [_frame(points, height, width) for points in places]
    # Half as fine again as the network needs for the smallest leaf, like a photo of its own.
    wanted = 1.5 * min(numbers.shape) * width / min(frame[2] for frame in frames)
    photo = Image.fromarray(reload(min(_LARGEST_SIDE, math.ceil(wanted))))
    ground = tuple(np.median(small[numbers == 0][::16], 0).astype(int).tolist())
    found = []
    for leaf, points, frame in zip(leaves, places, frames, strict=True):
        corners = np.array([points.min(0) - 0.5, points.max(0) + 0.5]) / numbers.shape[::-1]
        alone = _cut_out(photo, numbers, leaf, frame, height / width, ground)
        found.append(Leaf(tuple(corners.ravel().tolist()), alone, is_cut_off(numbers == leaf)))
    return _in_reading_order(found)


def _light_and_tints(pixels: NDArray[Any]) -> tuple[Plane, Plane]:
    red, green, blue = np.ascontiguousarray(np.moveaxis(pixels, -1, 0), np.float32)
    light = red + green + blue + 60  # more than it is, since black has no tint but noise
    return light, np.stack([green - red, green - blue]) / light


def _is_green(tint: Plane) -> bool:
    return bool(tint[0] > 0.02 and tint.sum() > _LEAST_TINT and tint[1] > 0)


def _border(plane: Plane) -> Plane:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _several(pixels: Pixels) -> tuple[Numbers, list[int]]:
    """At least two leaves must be whole, or they are likelier the edge of a neighbour."""
    lying = leaf_pixels(pixels)
    numbers, areas = regions(np.zeros((1, 1), bool) if lying is None else lying)
    least = max(_LEAST_AREA * numbers.size, LEAST_BESIDE_LARGEST * areas.max(initial=0))
    things = (np.flatnonzero(areas >= least) + 1).tolist()
    if len(things) < 2:
        return numbers, []
    # Green, yellow and brown all lack blue; a ruler, a coin or a line of writing does not.
    colours = np.array([pixels[numbers == thing].mean(0) for thing in things])
    lack_of_blue = _light_and_tints(colours)[1][1]
    leaves = [thing for thing, lack in zip(things, lack_of_blue, strict=True) if lack > _LEAF_TINT]
    whole = sum(not is_cut_off(numbers == leaf) for leaf in leaves)
    return numbers, leaves if whole >= 2 else []


def _frame(points: Plane, height: int, width: int) -> Frame:
    """Around a leaf, and turned along it where the network's input is oblong."""
    axes = np.eye(2)
    if height != width:
        (xx, xy), (_, yy) = np.cov(points.T)
        angle = math.atan2(2 * xy, xx - yy) / 2
        axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    along = points @ axes.T
    length, breadth = np.ptp(along, axis=0) + 1
    centre = (along.min(0) + along.max(0)) / 2 @ axes
    return centre, axes, max(length, breadth * width / height) / _FILL


def _cut_out(
    photo: Image.Image,
    numbers: Numbers,
    leaf: int,
    frame: Frame,
    aspect: float,
    ground: tuple[int, ...],
) -> Pixels:
    """With bare ground in place of its neighbours."""
    centre, axes, width = frame
    zoom = photo.width / numbers.shape[1]
    size = max(1, round(width * zoom)), max(1, round(width * zoom * aspect))
    warp = np.column_stack([axes.T / zoom, centre - np.array(size) / (2 * zoom) @ axes])

    def framed(image: Image.Image, scale: float, fill: int | tuple[int, ...]) -> Image.Image:
        steps = (scale * warp).ravel().tolist()
        return image.transform(
            size, Image.Transform.AFFINE, steps, Image.Resampling.BILINEAR, fillcolor=fill
        )

    others = Image.fromarray(np.uint8(255) * ((numbers != leaf) & (numbers != 0)))
    hidden = (np.asarray(others.filter(ImageFilter.BoxBlur(2))) > 0) & (numbers != leaf)
    alone = framed(photo, zoom, ground)
    alone.paste(ground, mask=framed(Image.fromarray(np.uint8(255) * hidden), 1, 0))
    return np.asarray(alone)


def _in_reading_order(leaves: list[Leaf]) -> list[Leaf]:
    """A row is the topmost leaf left, and all whose middle lies above its lower end."""
    waiting, ordered = sorted(leaves, key=lambda leaf: leaf.box[1] + leaf.box[3]), []
    while waiting:
        count = sum(leaf.box[1] + leaf.box[3] <= 2 * waiting[0].box[3] for leaf in waiting)
        ordered += sorted(waiting[:count], key=lambda leaf: leaf.box[0])
        waiting = waiting[count:]
    return ordered
