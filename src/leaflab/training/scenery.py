"""What growers' photos have, and background photos lack: the crop itself, bare sheets, sun."""

from collections.abc import Sequence

import cv2
import numpy as np

from leaflab.composites.render import backdrop, lay
from leaflab.core.pixels import Pixels

FOLIAGE_SHARE = 0.32
SHEET_SHARE = 0.2
FOLIAGE_LEAVES = 30
_FOLIAGE_SIDE = 288
_FOLIAGE_LEAF_SIZE = (0.15, 0.4)
_DEPTH_DARKENING = 0.975  # each leaf shades all that lies behind it
_GREENER = ((0.75, 1.05, 0.5), (1.1, 1.35, 1.0))  # living leaves, beside picked ones
_DAPPLED_SHARE = _SHARPENED_SHARE = 0.5


def foliage(leaves: Sequence[Pixels], ground: Pixels, rng: np.random.Generator) -> Pixels:
    """A background of many small lifted leaves."""
    scene = backdrop(ground, _FOLIAGE_SIDE, _FOLIAGE_SIDE, rng)
    for leaf in leaves:
        scene = np.asarray(cv2.convertScaleAbs(scene, alpha=_DEPTH_DARKENING), np.uint8)
        lay(scene, leaf, rng.uniform(*_FOLIAGE_LEAF_SIZE), 0.5, False, rng)
    return np.asarray(cv2.transform(scene, np.diag(rng.uniform(*_GREENER))), np.uint8)


def sheet(rng: np.random.Generator) -> Pixels:
    """A background of one colour: white half of the time, else black or any."""
    colours = (255, 255, 0, rng.integers(256, size=3))
    return np.full((2, 2, 3), colours[rng.integers(len(colours))], np.uint8)


def as_shot_outdoors(scene: Pixels, rng: np.random.Generator) -> Pixels:
    """With patches of sun and shade, and a phone's sharpening, each by chance."""
    if rng.random() < _DAPPLED_SHARE:
        patches = rng.integers(3, 9)
        coarse = rng.lognormal(0, 0.3, (patches, patches, 1)).astype(np.float32).repeat(3, 2)
        light = cv2.resize(coarse, scene.shape[1::-1])
        scene = np.asarray(cv2.multiply(scene, light, dtype=cv2.CV_8U), np.uint8)
    if rng.random() < _SHARPENED_SHARE:
        amount, reach = rng.uniform(0.3, 2), int(rng.choice((3, 5, 9)))
        soft = cv2.blur(scene, (reach, reach))
        scene = np.asarray(cv2.addWeighted(scene, 1 + amount, soft, -amount, 0), np.uint8)
    return scene
