"""One composite: leaves pasted on a piece of a field photo."""

from collections.abc import Sequence

import cv2
import numpy as np

from leaflab.imaging.decode import Pixels

Cutout = tuple[Pixels, Pixels]  # a photo and its leaf's mask

LEAF_SIZE = (0.55, 1.15)  # the leaf's length as a share of the scene's
COMPANION_SIZE = (0.35, 0.8)
BACKGROUND_CROP = (0.3, 1.0)
LIGHT = 0.25


def _backdrop(background: Pixels, height: int, width: int, rng: np.random.Generator) -> Pixels:
    background = np.rot90(background, rng.integers(4))
    scale = min(background.shape[0] / height, background.shape[1] / width)
    scale *= rng.uniform(*BACKGROUND_CROP)
    rows, columns = max(1, int(height * scale)), max(1, int(width * scale))
    top = rng.integers(background.shape[0] - rows + 1)
    left = rng.integers(background.shape[1] - columns + 1)
    piece = np.ascontiguousarray(background[top : top + rows, left : left + columns])
    return np.asarray(cv2.resize(piece, (width, height)), np.uint8)


def _lay(
    scene: Pixels,
    cutout: Cutout,
    size: float,
    spread: float,
    whole: bool,
    rng: np.random.Generator,
) -> Pixels:
    photo, mask = cutout
    height, width = scene.shape[:2]
    # The outermost pixels are part old background, and would show as a halo.
    mask = np.asarray(cv2.erode(mask, np.ones((3, 3), np.uint8)), np.uint8)
    x, y, box_width, box_height = cv2.boundingRect((mask > 127).view(np.uint8))
    box = np.maximum([box_width, box_height], 1)
    frame = np.array([width, height])

    if whole:
        across = (box[0] - box[1]) * (width - height) < 0
        angle = 90 * across + 180 * rng.integers(2) + rng.uniform(-10, 10)
    else:
        angle = rng.uniform(0, 360)
    linear = cv2.getRotationMatrix2D((0, 0), float(angle), 1)[:, :2] * [rng.choice([-1, 1]), 1]
    if whole:
        extent = np.abs(linear) @ box
        scale = min(size, 1) * (frame / extent).min()
        room = (frame - scale * extent) / 2
    else:
        scale = size * frame.max() / box.max()
        room = spread * frame
    linear = linear * scale
    centre = frame / 2 + rng.uniform(-1, 1, 2) * room
    warp = np.column_stack([linear, centre - linear @ (np.array([x, y]) + box / 2)])

    leaf = cv2.warpAffine(photo, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    leaf = cv2.convertScaleAbs(leaf, alpha=float(np.exp(rng.uniform(-LIGHT, LIGHT))))
    alpha = cv2.blur(cv2.warpAffine(mask, warp, (width, height)), (3, 3)).astype(np.float32)
    return np.asarray(cv2.blendLinear(leaf, scene, alpha, 255 - alpha), np.uint8)


def paste(
    leaf: Pixels,
    mask: Pixels,
    background: Pixels,
    rng: np.random.Generator,
    size: tuple[int, int] | None = None,
    companions: Sequence[Cutout] = (),
    whole: bool = True,
) -> Pixels:
    """A scene of `size` (height, width), by default the leaf photo's own.

    `whole` keeps all of the leaf in view, so that its severity holds. `companions` lie behind it.
    """
    height, width = size or leaf.shape[:2]
    scene = _backdrop(background, height, width, rng)
    for companion in companions:
        scene = _lay(scene, companion, rng.uniform(*COMPANION_SIZE), 0.5, False, rng)
    length = rng.uniform(0.8, 1.1) if whole else rng.uniform(*LEAF_SIZE)
    return _lay(scene, (leaf, mask), length, 0.15, whole, rng)
