"""PlantCV's naive Bayes, trained on BRACOL's training masks and scored as lesions.py scores.

pip install plantcv, in an environment of its own or with --target; then
python benchmarks/lesions_plantcv.py DATA [val]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from lesions import figures, masks_of
from plantcv import plantcv
from plantcv.learn import naive_bayes_multiclass

from leaflab.core.pixels import load_photo
from leaflab.sources.lesion_masks_formats import read_picture

CLASSES = ("ground", "leaf", "lesion")
SAMPLES = 20_000  # pixels of each class; its trainer takes a table with as many of each

data, rng = Path(sys.argv[1]), np.random.default_rng(0)
train = masks_of(data, "train")
pixels = np.stack([load_photo(photo, 288) for photo in train])
codes = np.stack([read_picture(mask) for mask in train.values()])
columns = [rng.choice(pixels[codes == code], SAMPLES) for code in range(len(CLASSES))]
rows = [[",".join(map(str, colour)) for colour in row] for row in zip(*columns, strict=True)]
with tempfile.TemporaryDirectory() as folder:
    samples, densities = Path(folder, "samples.txt"), Path(folder, "densities.txt")
    samples.write_text("".join("\t".join(row) + "\n" for row in [CLASSES, *rows]))
    naive_bayes_multiclass(str(samples), str(densities))
    pairs = []
    for photo, mask in masks_of(data, sys.argv[2] if sys.argv[2:] else "test").items():
        blue_first = np.ascontiguousarray(load_photo(photo, 288)[..., ::-1])
        found = plantcv.naive_bayes_classifier(blue_first, str(densities))
        pairs.append(
            (read_picture(mask), np.argmax([found[n] for n in CLASSES], 0).astype(np.uint8))
        )
print(figures(pairs))
