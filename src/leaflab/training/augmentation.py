"""Random changes to training photos. Geometry is one warp and colour is one matrix, for speed."""

from typing import Any

import albumentations as A
import cv2
import numpy as np

from leaflab.core.pixels import Pixels, needs_turn
from leaflab.training.stage import Augmentation

_LUMA = np.array([0.299, 0.587, 0.114])
# Past this, turning an oblong photo would leave the frame mostly empty.
_SLIGHT_TURN = 8


class Reframe(A.ImageOnlyTransform):
    """Flip, turn, zoom and shift a photo into the network's frame.

    `whole` keeps all of the photo in view, and none of it twice, so that its severity holds.
    """

    def __init__(self, strength: Augmentation, size: tuple[int, int], whole: bool) -> None:
        super().__init__(p=1)
        self.strength, self.size, self.whole = strength, size, whole

    def _angle(self) -> float:
        height, width = self.size
        angle = self.random_generator.uniform(-self.strength.turn, self.strength.turn)
        if height == width and not self.whole:
            return float(angle)
        step = 90 if height == width else 180
        upright = step * round(angle / step)
        return float(upright + (angle - upright) * 2 * _SLIGHT_TURN / step)

    def apply(self, img: Pixels, *args: Any, **params: Any) -> Pixels:
        strength, rng = self.strength, self.random_generator
        height, width = self.size
        if needs_turn(img, height, width):
            img = np.ascontiguousarray(np.rot90(img))
        frame, source = np.array([width, height]), np.array(img.shape[1::-1])

        scale = np.exp(rng.uniform(*np.log(strength.zoom)))
        scale = scale * np.exp(rng.uniform(-1, 1) * strength.stretch * np.array([0.5, -0.5]))
        if strength.flip and rng.random() < 0.5:
            scale[0] *= -1
        linear = cv2.getRotationMatrix2D((0, 0), self._angle(), 1)[:, :2] * scale * frame / source
        room = strength.shift * frame
        if self.whole:
            linear /= max(1, (np.abs(linear) @ source / frame).max())
            room = np.minimum(room, (frame - np.abs(linear) @ source) / 2)
        centre = (frame - 1) / 2 + rng.uniform(-1, 1, 2) * room
        warp = np.column_stack([linear, centre - linear @ (source - 1) / 2])
        border = cv2.BORDER_REPLICATE if self.whole else cv2.BORDER_REFLECT
        return np.asarray(cv2.warpAffine(img, warp, (width, height), borderMode=border), np.uint8)


class Relight(A.ImageOnlyTransform):
    """Change saturation, white balance, brightness and contrast."""

    def __init__(self, strength: Augmentation, times: float) -> None:
        super().__init__(p=1)
        self.strength, self.times = strength, times

    def apply(self, img: Pixels, *args: Any, **params: Any) -> Pixels:
        strength, rng = self.strength, self.random_generator
        limits = self.times * np.array(
            [strength.saturation, strength.brightness, strength.contrast]
        )
        saturation, brightness, contrast = np.exp(rng.uniform(-limits, limits))
        gains = brightness * np.exp(self.times * rng.uniform(-strength.tint, strength.tint, 3))
        mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
        grey = brightness * _LUMA @ cv2.mean(img)[:3]
        matrix = np.column_stack([contrast * mix, np.full(3, (1 - contrast) * grey)])
        return np.asarray(cv2.transform(img, matrix), np.uint8)


def camera_changes(strength: Augmentation) -> list[Any]:
    return [
        A.GaussianBlur(sigma_limit=(0.3, 1.2), p=strength.blur),
        A.GaussNoise(std_range=(0.01, 0.05), p=strength.noise),
    ]
