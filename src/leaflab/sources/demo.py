"""Synthetic leaves with exact lesion masks, for a first run and tests without a download."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from leaflab.core.files import digest_of
from leaflab.core.lesion_store import LesionStore
from leaflab.core.lesions import LesionMap, share_of
from leaflab.core.records import Labels, ListedPhoto
from leaflab.core.workspace import Workspace
from leaflab.sources.archives import building
from leaflab.sources.lesion_masks import masked
from leaflab.sources.listing import Listing, digest_files
from leaflab.sources.severity import grade_of_share, share_scale

Plane = NDArray[np.floating]

SIZE, LEAVES_PER_CLASS, BACKGROUNDS = 128, 60, 16
# Each lesion's count across the photo, the colour of its rim, and of its centre.
LESIONS = {
    "blight": (5, (190, 175, 50), (70, 45, 25)),
    "mildew": (10, (175, 200, 165), (240, 242, 235)),
    "rust": (28, (225, 150, 30), (200, 85, 15)),
    "spot": (16, (55, 20, 55), (150, 125, 120)),
}


def demo_folder(workspace: Workspace) -> Path:
    """Drawn once for each version of this file."""
    target = workspace.cache / "demo" / digest_of(Path(__file__).read_bytes())[:8]
    with building(target) as scratch:
        if scratch:
            _draw_all(scratch, np.random.default_rng(0))
    return target


def read_demo(limits: Sequence[float], workspace: Workspace) -> Listing:
    root = demo_folder(workspace)
    shares: dict[str, float] = json.loads((root / "lesion-shares.json").read_bytes())
    digests, left_out = digest_files(root, shares, workspace)
    photos = [
        ListedPhoto(
            source="demo",
            path=path,
            digest=digest,
            disease=path.split("/")[0],
            severity=grade_of_share(shares[path], limits),
            leaf=path,
            mask=f"masks/{Path(path).stem}.png",
        )
        for path, digest in digests.items()
    ]
    classes = tuple(sorted(["healthy", *LESIONS]))
    labels = Labels(classes=classes, healthy=("healthy",), severity=share_scale("fraction", limits))
    store = LesionStore.open(workspace)

    def stored(path: str) -> str:
        with Image.open(root / "lesions" / f"{Path(path).stem}.png") as drawn:
            return store.add(np.asarray(drawn))

    masks = store.remembered(root.name, lambda: {path: stored(path) for path in shares})
    return masked(Listing(photos, labels, {"demo": root}, left_out), masks)


def draw_leaf(disease: str, rng: np.random.Generator) -> tuple[Plane, NDArray[np.bool_], LesionMap]:
    """The photo, the leaf's pixels, and its lesion map."""
    turn, (x0, y0) = rng.uniform(0, 2 * np.pi), rng.uniform(-0.08, 0.08, 2)
    y, x = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
    along = ((x - x0) * np.cos(turn) + (y - y0) * np.sin(turn)) / rng.uniform(0.72, 0.9)
    across = (y - y0) * np.cos(turn) - (x - x0) * np.sin(turn) + rng.uniform(-0.2, 0.2) * along**2
    outline = rng.uniform(0.36, 0.56) * (1 - along**2) * (1 - rng.uniform(0, 0.4) * along)
    leaf = abs(across) < outline * (1 + 0.05 * np.sin(along * rng.uniform(20, 45)))
    ribs = np.sin((along - abs(across)) * rng.uniform(14, 24)) > 0.95
    shade = 0.12 * _noise(4, rng) + 0.03 * _noise(40, rng) + 0.2 * (ribs | (abs(across) < 0.015))
    blade = rng.uniform((40, 105, 30), (90, 155, 70)) * (1 + shade[..., None])
    lesions = np.zeros_like(leaf)
    if disease in LESIONS:
        count, rim, centre = LESIONS[disease]
        depth = _noise(count, rng)
        depth -= np.quantile(depth[leaf], 1 - rng.uniform(0.05, 0.68))
        lesions = leaf & (depth > 0)
        inward = np.clip(depth / 0.7, 0, 1)[..., None]
        blade[lesions] = (rim * (1 - inward) + centre * inward)[lesions]
    table = rng.uniform(110, 200) + rng.uniform(-18, 18, 3) + 14 * _noise(5, rng)[..., None]
    photo = np.where(leaf[..., None], blade, table) * rng.uniform(0.85, 1.1)
    return photo + rng.normal(0, 3, (SIZE, SIZE, 1)), leaf, leaf.astype(np.uint8) + lesions


def _draw_all(folder: Path, rng: np.random.Generator) -> None:
    shares = {}
    for disease in ["healthy", *LESIONS] * LEAVES_PER_CLASS:
        # Letters only: a number in a name reads as a camera's frame.
        name = "synthetic-" + "".join(rng.choice(list("abdefghiklmnrstuvz"), 8))
        photo, leaf, drawn = draw_leaf(disease, rng)
        shares[f"{disease}/{name}.jpg"] = share_of(drawn)
        _save(folder / disease / f"{name}.jpg", photo)
        _save(folder / "masks" / f"{name}.png", leaf * 255.0)
        _save(folder / "lesions" / f"{name}.png", drawn)
    for number in range(BACKGROUNDS):
        soil, grass = rng.uniform((70, 50, 30), (150, 115, 80)), rng.uniform(20, (80, 120, 50))
        ground = np.where(_noise(rng.integers(4, 30), rng)[..., None] > 0, soil, grass)
        ground *= 1 + 0.2 * _noise(60, rng)[..., None]
        _save(folder / "backgrounds" / f"synthetic-{number}.jpg", ground)
    (folder / "lesion-shares.json").write_text(json.dumps(shares))


def _noise(cells: int | np.integer, rng: np.random.Generator) -> Plane:
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.array(coarse.resize((SIZE, SIZE), Image.Resampling.BICUBIC))


def _save(target: Path, values: Plane | LesionMap) -> None:
    target.parent.mkdir(exist_ok=True)
    Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(target, quality=92)
