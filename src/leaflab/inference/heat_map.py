"""Class activation maps: where in the photo the evidence for the answer lies."""

import numpy as np
from PIL import Image

from leaflab.core.pixels import Pixels, needs_turn
from leaflab.inference.model_info import ModelInfo
from leaflab.tasks.task import Floats

# Violet to yellow: legible on green and brown, and to red-green colour-blind eyes.
_COLOURS = np.array([(20, 10, 60), (120, 30, 130), (240, 90, 50), (255, 240, 90)])
_OPACITY = 0.5


def upright_heat_map(activation: Floats, pixels: Pixels, info: ModelInfo) -> Floats:
    if needs_turn(pixels, info.height, info.width):
        activation = np.rot90(activation, -1)
    evidence = activation - activation.min()
    scaled: Floats = evidence / (evidence.max() or 1)
    return scaled


def overlay(pixels: Pixels, heat_map: Floats) -> Image.Image:
    """The photo with its heat map laid over it."""
    photo = Image.fromarray(pixels)
    levels = Image.fromarray((heat_map * 255).astype(np.uint8))
    heat = levels.resize(photo.size, Image.Resampling.BICUBIC)
    stops = np.linspace(0, 255, len(_COLOURS))
    palette = np.stack([np.interp(np.arange(256), stops, channel) for channel in _COLOURS.T], 1)
    heat.putpalette(palette.astype(np.uint8).tobytes())
    return Image.blend(photo, heat.convert("RGB"), _OPACITY)
