"""One composite: leaves pasted on a piece of a field photo."""

from collections.abc import Sequence

import cv2
import numpy as np

from leaflab.core.pixels import Pixels

LEAF_SIZE = (0.55, 1.15)  # the leaf's length as a share of the scene's
WHOLE_LEAF_SIZE = (0.8, 1.1)
COMPANION_SIZE = (0.35, 0.8)
NEARNESS = (0.6, 1.9)  # scales all leaves: field shots range from a plant to a lesion
BACKGROUND_CROP = (0.3, 1.0)
OUT_OF_FOCUS = 0.55  # the share of backgrounds that are blurred, as behind a close leaf
LIGHT = 0.25


def backdrop(background: Pixels, height: int, width: int, rng: np.random.Generator) -> Pixels:
    background = np.rot90(background, int(rng.integers(4)))
    scale = min(background.shape[0] / height, background.shape[1] / width)
    scale *= rng.uniform(*BACKGROUND_CROP)
    rows, columns = max(1, int(height * scale)), max(1, int(width * scale))
    top = rng.integers(background.shape[0] - rows + 1)
    left = rng.integers(background.shape[1] - columns + 1)
    piece = np.ascontiguousarray(background[top : top + rows, left : left + columns])
    scene = cv2.resize(piece, (width, height))
    if rng.random() < OUT_OF_FOCUS:
        reach = int(rng.integers(2, 14))
        scene = cv2.blur(cv2.blur(scene, (reach, reach)), (reach, reach))
    return np.asarray(scene, np.uint8)


def lift(photo: Pixels, mask: Pixels) -> Pixels:
    """The leaf alone, as RGBA cropped to its box."""
    # The outermost pixels are part old background, and would show as a halo.
    alpha = cv2.blur(cv2.erode(mask, np.ones((3, 3), np.uint8)), (3, 3))
    x, y, width, height = cv2.boundingRect((alpha > 16).view(np.uint8))
    return np.dstack([photo, alpha])[y : y + height + 1, x : x + width + 1].copy()


def lay(
    scene: Pixels, leaf: Pixels, size: float, spread: float, whole: bool, rng: np.random.Generator
) -> None:
    frame, box = np.array(scene.shape[1::-1]), np.array(leaf.shape[1::-1])
    if whole:
        across = (box[0] - box[1]) * (frame[0] - frame[1]) < 0
        angle = 90 * across + 180 * rng.integers(2) + rng.uniform(-10, 10)
    else:
        angle = rng.uniform(0, 360)
    linear = cv2.getRotationMatrix2D((0, 0), float(angle), 1)[:, :2]
    linear[:, 0] *= 2 * rng.integers(2) - 1
    extent = np.abs(linear) @ box
    scale = min(size, 1) * (frame / extent).min() if whole else size * frame.max() / box.max()
    linear, extent = linear * scale, extent * scale
    room = (frame - extent) / 2 if whole else spread * frame
    centre = frame / 2 + rng.uniform(-1, 1, 2) * room

    # Only the part of the scene that the leaf covers is drawn.
    start = np.maximum(centre - extent / 2 - 1, 0).astype(int)
    end = np.minimum(centre + extent / 2 + 2, frame).astype(int)
    warp = np.column_stack([linear, centre - start - linear @ box / 2])
    warped = cv2.warpAffine(leaf, warp, (end - start).tolist())
    light = float(np.exp(rng.uniform(-LIGHT, LIGHT)))
    colours = cv2.convertScaleAbs(cv2.cvtColor(warped, cv2.COLOR_RGBA2RGB), alpha=light)
    alpha = warped[..., 3].astype(np.float32)
    covered = scene[start[1] : end[1], start[0] : end[0]]
    covered[:] = cv2.blendLinear(colours, covered, alpha, 255 - alpha)


def compose(
    leaves: Sequence[Pixels],
    background: Pixels,
    size: tuple[int, int],
    whole: bool,
    rng: np.random.Generator,
) -> Pixels:
    """A scene of `size` (height, width): the first of the lifted leaves, and the rest behind it.

    `whole` keeps all of the first leaf in view, so that its severity holds.
    """
    scene = backdrop(background, *size, rng)
    nearness = np.exp(rng.uniform(*np.log(NEARNESS)))
    for companion in leaves[1:]:
        lay(scene, companion, nearness * rng.uniform(*COMPANION_SIZE), 0.5, False, rng)
    length = rng.uniform(*WHOLE_LEAF_SIZE) if whole else nearness * rng.uniform(*LEAF_SIZE)
    lay(scene, leaves[0], length, 0.15, whole, rng)
    return scene


def paste(leaf: Pixels, mask: Pixels, background: Pixels, rng: np.random.Generator) -> Pixels:
    """One whole leaf on a background, at the size of its photo."""
    return compose([lift(leaf, mask)], background, (leaf.shape[0], leaf.shape[1]), True, rng)
