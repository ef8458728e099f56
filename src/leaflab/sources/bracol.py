"""BRACOL: coffee leaves with their predominant stress, its severity, and masks of their lesions."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from leaflab.core.code import code_digest
from leaflab.core.errors import LeaflabError
from leaflab.core.lesion_store import Digests, LesionStore
from leaflab.core.lesions import GROUND, LesionMap, resized_map
from leaflab.core.pixels import Pixels, load_photo
from leaflab.core.records import Credit, Labels, LeftOut, ListedPhoto, Severity
from leaflab.core.threads import map_in_order
from leaflab.core.workspace import Workspace
from leaflab.sources.lesion_masks import masked
from leaflab.sources.lesion_masks_formats import read_picture
from leaflab.sources.listing import Listing, digest_photos
from leaflab.sources.remote import Download, Locator, Source

_TABLE = "classification/dataset/dataset.csv"
_PHOTOS = "classification/dataset/leaf"
_SEGMENTATION = "segmentation/dataset"
_REVISION = "a6c38b693094c2c4da4b82029fc8be7058506a16"
SOURCE = Source(
    "bracol",
    [Download(f"https://github.com/esgario/lara2018/archive/{_REVISION}.zip")],
    holds=[_PHOTOS, _TABLE, _SEGMENTATION],
)
CREDIT = Credit(name="BRACOL", licence="CC BY 4.0", authors="Krohling, Esgario and Ventura 2019")

_STRESSES = {"0": "healthy", "1": "miner", "2": "rust", "3": "phoma", "4": "cercospora"}
_GRADES = ("0", "1", "2", "3", "4")
_LIMITS = (0.001, 0.05, 0.1, 0.15)  # the lesion shares that the authors' grades stand for
_FIT_SIDE = 128
_LEAST_FIT = 0.9  # the correlation of a photo with its crop, once they are aligned


def read_bracol(locator: Locator) -> Listing:
    # The masks are a part of their own, which a mirror need not have.
    root = locator.folder(replace(SOURCE, holds=[_PHOTOS, _TABLE]) if locator.mirror else SOURCE)
    digests, left_out = digest_photos(root, [_PHOTOS], locator.workspace)
    try:
        with (root / _TABLE).open(encoding="utf-8-sig", newline="") as table:
            rows = {
                f"{_PHOTOS}/{row['id']}.jpg": (row["predominant_stress"], row["severity"])
                for row in csv.DictReader(table)
            }
    except KeyError, UnicodeDecodeError:
        raise LeaflabError(f"{root / _TABLE} is not BRACOL's table; fetch it again") from None
    photos = []
    for path, digest in digests.items():
        stress, grade = rows.get(path, ("", ""))
        if stress not in _STRESSES or grade not in _GRADES:
            left_out.append(LeftOut(path=path, reason="the table gives it no stress or severity"))
            continue
        photos.append(
            ListedPhoto(
                source=SOURCE.name,
                path=path,
                digest=digest,
                disease=_STRESSES[stress],
                severity=int(grade),
                leaf=path,  # one photo of each leaf; neighbours share only their light
            )
        )
    left_out += [LeftOut(path=path, reason="no such photo") for path in rows.keys() - digests]
    labels = Labels(
        classes=tuple(sorted(_STRESSES.values())),
        healthy=("healthy",),
        severity=Severity(grades=_GRADES, unit="grade", limits=_LIMITS),
    )
    masks = _stored_masks(root, {photo.path: photo.digest for photo in photos}, locator.workspace)
    left_out += [
        LeftOut(path=path, reason="a lesion mask that fits no labelled photo")
        for path, digest in masks.items()
        if not digest
    ]
    return masked(Listing(photos, labels, {SOURCE.name: root}, left_out, [CREDIT]), masks)


def _stored_masks(root: Path, photos: dict[str, str], workspace: Workspace) -> Digests:
    """The masks were drawn on whole photos, and the labelled photos are crops of those."""
    if not (root / _SEGMENTATION).is_dir():
        return {}
    files, _ = digest_photos(root, [_SEGMENTATION], workspace)
    store = LesionStore.open(workspace)

    def keep(mask: str) -> tuple[str, str | None]:
        whole = mask.replace("/annotations/", "/images/").replace("_mask.png", ".jpg")
        crop = f"{_PHOTOS}/{Path(whole).name}"
        if crop not in photos or whole not in files:
            return mask, None
        try:
            pair = load_photo(root / whole, _FIT_SIDE), load_photo(root / crop, _FIT_SIDE)
            drawn = cropped_alike(read_picture(root / mask), *pair)
        except LeaflabError as error:
            raise LeaflabError(f"{root / mask}, or its photo: {error}") from None
        return (mask, None) if drawn is None else (crop, store.add(drawn))

    masks = [path for path in files if path.endswith("_mask.png")]
    inputs = code_digest(__file__), files, photos
    return store.remembered(inputs, lambda: dict(map_in_order(keep, masks)))


def cropped_alike(drawn: LesionMap, whole: Pixels, crop: Pixels) -> LesionMap | None:
    """The map of `whole`, cut and stretched as `crop` was; None if it is no crop of it."""
    import cv2

    greys = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (crop, whole)]
    leaf = resized_map(drawn, whole.shape) != GROUND
    left, top, width, height = cv2.boundingRect(leaf.view(np.uint8))
    # The crop is close to the leaf's box, which is near enough for the search to start from.
    warp = np.array(
        [[width / crop.shape[1], 0, left], [0, height / crop.shape[0], top]], np.float32
    )
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-5
    try:
        fit, found = cv2.findTransformECC(greys[0], greys[1], warp, cv2.MOTION_AFFINE, until)
    except cv2.error:
        return None
    if fit < _LEAST_FIT:
        return None

    def scaling(source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
        x, y = target[1] / source[1], target[0] / source[0]
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])

    shape = 2 * drawn.shape[0], 2 * drawn.shape[1]  # so that no edge moves by being rounded twice
    steps = scaling(whole.shape, drawn.shape) @ [*found, (0, 0, 1)] @ scaling(shape, crop.shape)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(drawn, steps[:2], shape[::-1], flags=flags), np.uint8)
