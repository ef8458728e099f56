"""The ways in which photos get copied, as pre-augmented data sets and chat apps do it."""

import random
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

Alteration = Callable[[Image.Image, random.Random], Image.Image]


def resized(image: Image.Image, rng: random.Random) -> Image.Image:
    scale = rng.uniform(0.4, 2)
    return image.resize((round(image.width * scale), round(image.height * scale)))


def stretched(image: Image.Image, rng: random.Random) -> Image.Image:
    return image.resize(rng.choice([(320, 200), (180, 240)]))


def mirrored(image: Image.Image, rng: random.Random) -> Image.Image:
    return rng.choice([ImageOps.mirror, ImageOps.flip])(image)


def turned(image: Image.Image, rng: random.Random) -> Image.Image:
    return image.rotate(rng.choice([90, 180, 270]), expand=True)


def tilted(image: Image.Image, rng: random.Random) -> Image.Image:
    return image.rotate(rng.uniform(5, 355), Image.Resampling.BILINEAR)


def brightened(image: Image.Image, rng: random.Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(rng.choice([0.6, 0.8, 1.2, 1.5]))


def cropped(image: Image.Image, rng: random.Random) -> Image.Image:
    kept = rng.uniform(0.7, 0.95)
    left, top = (rng.uniform(0, 1 - kept) * side for side in image.size)
    return image.crop((left, top, left + kept * image.width, top + kept * image.height))


def combined(image: Image.Image, rng: random.Random) -> Image.Image:
    for alter in (mirrored, rng.choice([turned, tilted]), brightened, resized):
        image = alter(image, rng)
    return image


def shot_again(image: Image.Image, rng: random.Random) -> Image.Image:
    """As from another angle and distance, in other light. It is no copy, but the same leaf."""
    side = min(image.size)
    padded = np.pad(np.asarray(image), ((side // 3,) * 2, (side // 3,) * 2, (0, 0)), "edge")
    turned = Image.fromarray(padded).rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR)
    reach = side * rng.uniform(0.4, 0.55)
    quad = [
        size / 2 + sign * reach + side * rng.uniform(-0.09, 0.09)
        for signs in ((-1, -1), (-1, 1), (1, 1), (1, -1))
        for sign, size in zip(signs, turned.size, strict=True)
    ]
    shot = turned.transform((side, side), Image.Transform.QUAD, quad, Image.Resampling.BILINEAR)
    light = rng.uniform(0.8, 1.2) * np.array([rng.uniform(0.97, 1.03) for _ in "rgb"])
    return Image.fromarray((np.asarray(shot) * light).clip(0, 255).astype(np.uint8))


ALTERATIONS: dict[str, Alteration] = {
    "recompressed": lambda image, rng: image,
    **{
        alter.__name__: alter
        for alter in (resized, stretched, mirrored, turned, tilted, brightened, cropped, combined)
    },
}
