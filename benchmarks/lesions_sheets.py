"""Sheets of held-out leaves against each leaf's own photo, and the speed of `leaflab score`.

python benchmarks/lesions_sheets.py MODEL DATA FOLDER [val]
"""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from lesions import masks_of
from PIL import Image, ImageFilter
from running import run_python

from leaflab.core.lesions import GROUND
from leaflab.inference.predictor import Predictor
from leaflab.sources.lesion_masks_formats import read_picture

CELL = 470


def lay_sheet(leaves: list[tuple[Path, Path]], rng: np.random.Generator) -> Image.Image:
    """Each leaf cut out by its mask and turned at random, in rows of three on grey or white."""
    size = CELL * min(3, len(leaves)), CELL * -(-len(leaves) // 3)
    sheet = Image.new("RGB", size, (int(rng.integers(190, 256)),) * 3)
    for number, (photo, mask) in enumerate(leaves):
        leaf = Image.open(photo).convert("RGB")
        alpha = Image.fromarray(np.uint8(255) * (read_picture(mask) != GROUND))
        leaf.putalpha(alpha.filter(ImageFilter.GaussianBlur(0.6)))
        leaf = leaf.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
        x, y = CELL * (number % 3) + CELL // 2, CELL * (number // 3) + CELL // 2
        sheet.paste(leaf, (x - leaf.width // 2, y - leaf.height // 2), leaf)
    return sheet


model, data, folder = (Path(word).resolve() for word in sys.argv[1:4])
folder.mkdir(parents=True)
predictor, rng = Predictor(model), np.random.default_rng(0)
masks = list(masks_of(data, sys.argv[4] if sys.argv[4:] else "test").items())
alone = {photo: predictor.predict(photo) for photo, _ in masks}
gaps, right, agreeing, statuses = [], 0, 0, Counter()
counts = [*range(2, 9)] * 4
for number, count in enumerate(counts):
    leaves = [masks[index] for index in rng.choice(len(masks), count, replace=False)]
    lay_sheet(leaves, rng).save(sheet := folder / f"sheet-{number}.jpg", quality=92)
    if len(found := predictor.predict_leaves(sheet)) == count:
        right += 1
        for leaf, (photo, _) in zip(found, leaves, strict=True):
            if None not in (leaf.lesion_share, alone[photo].lesion_share):
                gaps.append(100 * abs(leaf.lesion_share - alone[photo].lesion_share))
            agreeing += leaf.disease == alone[photo].disease
            statuses[leaf.status] += 1
print(f"{right} of {len(counts)} sheets give every leaf once; {len(gaps)} leaves have both shares")
print(f"gap in points: mean {np.mean(gaps):.2f}, largest {max(gaps):.2f}")
print(f"within a point {np.sum(np.less_equal(gaps, 1))}, same disease {agreeing}")
print("on sheets", dict(statuses), "alone", dict(Counter(each.status for each in alone.values())))

photos = sorted((data / "bracol/classification/dataset/leaf").iterdir())
for total in (250, 1000):
    for number in range(total):
        link = folder / f"trial-{total}/plot-{number // 20}/{number}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(photos[number % len(photos)])
    before = sum(os.times()[2:4])
    cost = run_python(
        folder, "-m", "leaflab", "score", model, f"trial-{total}", "-o", f"{total}.xlsx"
    )
    print(f"score, {total} photos: {cost}, {sum(os.times()[2:4]) - before:.1f} s of CPU")
