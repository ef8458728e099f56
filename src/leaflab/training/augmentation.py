"""Random changes to training photos, which carry their maps along."""

from collections.abc import Sequence
from typing import Any

import albumentations as A
import cv2
import numpy as np
from numpy.typing import NDArray

from leaflab.core.pixels import Pixels, needs_turn
from leaflab.training.stage import Augmentation

# Past this, turning an oblong photo would leave the frame mostly empty.
_SLIGHT_TURN = 8


class Reframe(A.Affine):
    """Flip, turn, zoom and shift a photo into the network's frame.

    `whole` keeps all of the photo in view, and none of it twice, so that its severity holds.
    """

    def __init__(self, strength: Augmentation, size: tuple[int, int], whole: bool) -> None:
        super().__init__(border_mode=cv2.BORDER_REPLICATE if whole else cv2.BORDER_REFLECT, p=1)
        self.strength, self.size, self.whole = strength, size, whole

    def _angle(self) -> float:
        height, width = self.size
        angle = self.random_generator.uniform(-self.strength.turn, self.strength.turn)
        if step := self.strength.turn_step:
            return float(step * round(angle / step))
        if height == width and not self.whole:
            return float(angle)
        step = 90 if height == width else 180
        upright = step * round(angle / step)
        return float(upright + (angle - upright) * 2 * _SLIGHT_TURN / step)

    def get_params_dependent_on_data(self, params: Any, data: Any) -> dict[str, Any]:
        strength, rng = self.strength, self.random_generator
        height, width = self.size
        img = data["image"]
        turned = needs_turn(img, height, width)
        frame, source = np.array([width, height]), np.array(img.shape[1::-1])

        scale = np.exp(rng.uniform(*np.log(strength.zoom)))
        scale = scale * np.exp(rng.uniform(-1, 1) * strength.stretch * np.array([0.5, -0.5]))
        if strength.flip and rng.random() < 0.5:
            scale[0] *= -1
        linear = cv2.getRotationMatrix2D((0, 0), self._angle(), 1)[:, :2] * scale * frame
        linear = (linear @ [[0, 1], [-1, 0]] if turned else linear) / source
        room = strength.shift * frame
        if self.whole:
            linear /= max(1, (np.abs(linear) @ source / frame).max())
            room = np.minimum(room, (frame - np.abs(linear) @ source) / 2)
        centre = (frame - 1) / 2 + rng.uniform(-1, 1, 2) * room
        warp = np.column_stack([linear, centre - linear @ (source - 1) / 2])
        return {"matrix": np.vstack([warp, [0, 0, 1]]), "output_shape": self.size}


def light_changes(strength: Augmentation, times: float) -> list[Any]:
    brightness, contrast, saturation, tint = (
        (float(np.exp(-times * limit)), float(np.exp(times * limit)))
        for limit in (strength.brightness, strength.contrast, strength.saturation, strength.tint)
    )
    return [
        A.ColorJitter(brightness, contrast, saturation, hue=(0, 0), p=1),
        A.MultiplicativeNoise(tint, per_channel=True, p=1),
        A.GaussianBlur(sigma_limit=(0.3, 1.2), p=strength.blur),
        A.GaussNoise(std_range=(0.01, 0.05), p=strength.noise),
    ]


def blended(
    images: Sequence[Pixels], chosen: NDArray[np.intp], strength: float, rng: np.random.Generator
) -> tuple[list[Pixels], NDArray[np.intp], NDArray[np.intp]]:
    """Mixup (Zhang et al. 2018) among the chosen; also gives each partner and its percent."""
    partners, percents = np.arange(len(images)), np.zeros(len(images), np.intp)
    shares = rng.beta(strength, strength, len(chosen))
    partners[chosen], percents[chosen] = np.roll(chosen, 1), 100 * np.minimum(shares, 1 - shares)
    mixed: list[Any] = [
        cv2.addWeighted(image, 1 - share, images[partner], share, 0) if share else image
        for image, partner, share in zip(images, partners.tolist(), percents / 100, strict=True)
    ]
    return mixed, partners, percents
