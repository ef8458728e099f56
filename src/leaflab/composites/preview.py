"""A sample of the plan, rendered: the contact sheet, and its likeness to the photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from leaflab.composites.choose import plan_masks
from leaflab.composites.render import paste
from leaflab.composites.stage import Composite
from leaflab.core.files import atomic_path
from leaflab.core.pixels import Pixels
from leaflab.core.records import PlacedPhoto
from leaflab.masks.stage import TRUSTED
from leaflab.masks.store import MaskStore

_COLUMNS, _PAIRS = 10, 4  # in each class's row; held-back masks fill the rest
_TILE, _LINE = 128, 20


@dataclass(frozen=True)
class Row:
    pairs: Sequence[tuple[Pixels, Pixels]]  # a photo and its composite
    held_back: Sequence[tuple[Pixels, str]]  # a photo tinted outside its mask, and the verdict


def sample_rows(
    photos: Sequence[PlacedPhoto],
    plan: Sequence[Composite],
    verdicts: Mapping[str, str],
    masks: MaskStore,
) -> dict[str, Row]:
    backgrounds = {composite.leaf.digest: composite.backgrounds for composite in plan}
    training = sorted(
        (photo for photo in photos if photo.split == "train" and not photo.field),
        key=lambda photo: photo.digest,
    )
    samples = {}
    for disease in sorted({photo.disease for photo in training}):
        members = [photo for photo in training if photo.disease == disease]
        good = [photo for photo in members if photo.digest in backgrounds][:_PAIRS]
        bad = [photo for photo in members if verdicts.get(photo.digest, TRUSTED) != TRUSTED]
        if good or bad:
            samples[disease] = good, bad[: _COLUMNS - 2 * len(good)]
    masks.ensure(photo for _, bad in samples.values() for photo in bad)
    shown = {photo.digest for good, _ in samples.values() for photo in good}
    mask = plan_masks([row for row in plan if row.leaf.digest in shown], photos, masks)
    pixels, rng = masks.photos.pixels, np.random.default_rng(0)

    def pasted(photo: PlacedPhoto) -> Pixels:
        return paste(pixels(photo), mask(photo), pixels(backgrounds[photo.digest][0]), rng)

    def tinted(photo: PlacedPhoto) -> Pixels:
        outside = masks.mask(photo)[..., None] < 128
        tint = pixels(photo) // 2 + np.array([127, 0, 127], np.uint8)
        return np.where(outside, tint, pixels(photo))

    return {
        disease: Row(
            [(pixels(photo), pasted(photo)) for photo in good],
            [(tinted(photo), verdicts[photo.digest]) for photo in bad],
        )
        for disease, (good, bad) in samples.items()
    }


def likeness(rows: Mapping[str, Row]) -> dict[str, float]:
    """Mean SSIM, and PSNR in dB, of the composites against their photos."""
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    pairs = [pair for row in rows.values() for pair in row.pairs]
    return {
        "ssim": round(fmean(structural_similarity(*pair, channel_axis=2) for pair in pairs), 3),
        "psnr": round(fmean(peak_signal_noise_ratio(*pair) for pair in pairs), 1),
    }


def write_sheet(target: Path, title: str, rows: Mapping[str, Row]) -> None:
    size = (_COLUMNS * _TILE, 2 * _LINE + len(rows) * (_TILE + _LINE))
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    draw.text((4, 10), title, "black", font_size=16)
    for number, (disease, row) in enumerate(rows.items()):
        top = 2 * _LINE + number * (_TILE + _LINE)
        # Pillow's own font has Latin letters only.
        name = disease if disease.isascii() else f"class {number + 1}"
        draw.text((4, top + 3), name, "black", font_size=13)
        tiles = [tile for pair in row.pairs for tile in pair] + [tile for tile, _ in row.held_back]
        for column, tile in enumerate(tiles):
            fitted = ImageOps.contain(Image.fromarray(tile), (_TILE - 2, _TILE))
            sheet.paste(fitted, (column * _TILE, top + _LINE))
        for column, (_, verdict) in enumerate(row.held_back, 2 * len(row.pairs)):
            corner = (column * _TILE + 3, top + _LINE + 2)
            draw.text(corner, verdict, "white", font_size=12, stroke_width=1, stroke_fill="black")
    with atomic_path(target) as scratch:
        sheet.save(scratch, quality=88)
