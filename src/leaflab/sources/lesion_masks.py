"""labels.masks: PNG masks, LabelMe files or a COCO file, matched to their photos and stored."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import ExifTags, Image, ImageOps

from leaflab.core.code import code_digest
from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.core.lesion_store import Digests, LesionStore
from leaflab.core.lesions import CLEAR, GROUND, LEAF, LESION, LesionMap, resized_map
from leaflab.core.names import PhotoFinder, some
from leaflab.core.pixels import exif_of, load_photo, opened_photo
from leaflab.core.records import LeftOut, ListedPhoto
from leaflab.core.threads import map_in_order
from leaflab.core.workspace import Workspace
from leaflab.inference.leaves import leaf_pixels
from leaflab.sources.lesion_masks_formats import PICTURE_SUFFIXES, Drawing, drawings
from leaflab.sources.listing import Listing, digest_files

_MASK_ENDING = re.compile(r"[-_. ](mask|label|seg|gt|lesion)s?$", re.IGNORECASE)
_OUTLINE_SIDE = 512
_LEAST_ON_LEAF = 0.9  # of the lesions, or the leaf that was found is not the one that has them
_MOST_ON_HEALTHY = 0.05  # of the photo


def with_masks(listing: Listing, masks: Path, workspace: Workspace) -> Listing:
    if not masks.exists():
        raise LeaflabError(f"labels.masks: {masks} does not exist")
    folder = masks if masks.is_dir() else masks.parent
    files = {Path(listing.locations[p.source], p.path): p for p in listing.photos}
    names = [
        name
        for name in (walk_files(masks) if masks.is_dir() else [masks.name])
        if PurePosixPath(name).suffix.lower() in (".json", *PICTURE_SUFFIXES)
        and folder / name not in files
    ]
    digests, unreadable = digest_files(folder, names, workspace)
    _refuse(f"{mask.path}: {mask.reason}" for mask in unreadable)
    store = LesionStore.open(workspace)
    photos = [(photo.path, photo.digest, photo.disease) for photo in listing.photos]
    stored = store.remembered(
        (code_digest(__file__), digests, photos, listing.labels.healthy),
        lambda: _store_all(drawings(folder, names, listing.labels.classes), files, listing, store),
    )
    if not any(stored.values()):
        example = f", such as {min(stored)}" if stored else ""
        raise LeaflabError(
            f"labels.masks: {masks} has no PNG mask, LabelMe file or COCO file that names one of "
            f"the photos; {len(stored)} name others{example}"
        )
    strays = [
        LeftOut(path=name, reason="a lesion mask of no labelled photo")
        for name, digest in stored.items()
        if not digest
    ]
    return replace(masked(listing, stored), left_out=[*listing.left_out, *strays])


def masked(listing: Listing, digests: Digests) -> Listing:
    """With the digest of each photo's stored map, by the photo's path."""
    photos = [p.model_copy(update={"lesions": digests.get(p.path)}) for p in listing.photos]
    labels = listing.labels.model_copy(update={"lesions": any(p.lesions for p in photos)})
    return replace(listing, photos=photos, labels=labels)


def _store_all(
    found: Iterable[Drawing],
    files: Mapping[Path, ListedPhoto],
    listing: Listing,
    store: LesionStore,
) -> dict[str, str | None]:
    """Each photo's digest, and None for each mask that has no photo."""
    by_path = {photo.path: (file, photo) for file, photo in files.items()}
    finder, stored, faults = PhotoFinder(by_path), dict[str, str | None](), []
    chosen: dict[str, Drawing] = {}
    for drawing in found:
        paths = next(filter(None, map(finder.find, _spellings(drawing.photo))), [])
        if not paths:
            stored[drawing.place] = None
        elif len(paths) > 1:
            faults.append(
                f"{drawing.place}: fits both {paths[0]} and {paths[1]}; keep the masks in "
                "folders named like the photos' folders"
            )
        elif (other := chosen.setdefault(paths[0], drawing)) is not drawing:
            faults.append(f"{drawing.place}: {paths[0]} already has the mask {other.place}")

    def keep(path: str) -> tuple[str | None, bool, bool]:
        file, photo = by_path[path]
        try:
            drawn = _outlined(_upright(chosen[path], file), file)
            if (
                photo.disease in listing.labels.healthy
                and (drawn == LESION).mean() > _MOST_ON_HEALTHY
            ):
                raise LeaflabError(
                    f"marks much of the healthy {path} as lesion; is it a leaf mask?"
                )
        except LeaflabError as error:
            faults.append(f"{chosen[path].place}: {error}")
            return None, False, False
        return store.add(drawn), bool((drawn == LEAF).any()), bool((drawn == LESION).any())

    kept = dict(zip(chosen, map_in_order(keep, chosen), strict=True))
    _refuse(faults)
    if kept and not any(lesion for _, _, lesion in kept.values()):
        _refuse(["no mask marks a lesion"])
    if kept and not any(leaf for _, leaf, _ in kept.values()):
        _refuse(
            ["no mask outlines its leaf, and no leaf lies on a plain ground; draw the leaves too"]
        )
    return stored | {path: digest for path, (digest, _, _) in kept.items()}


def _spellings(name: PurePosixPath) -> Iterator[str]:
    """From the most exact: masks may lie in other folders, and end in `_mask`."""
    bare = name.with_suffix("").name
    for start in range(len(name.parts)):
        for ending in (name.name, bare, _MASK_ENDING.sub("", bare)):
            yield "/".join([*name.parts[start:-1], ending])


def _upright(drawing: Drawing, file: Path) -> LesionMap:
    try:
        with opened_photo(file) as photo:
            stored, turn = photo.size, exif_of(photo).get(ExifTags.Base.Orientation, 1)
    except LeaflabError as error:
        raise LeaflabError(f"its photo {file.name} can't be read: {error}") from None
    upright = stored[::-1] if turn in (5, 6, 7, 8) else stored
    drawn = drawing.draw(partial(_check_size, file.name, upright, stored))
    if drawn.shape[::-1] == upright:
        return drawn
    unturned = Image.fromarray(drawn)  # drawn in a program that ignores the camera's turn
    unturned.getexif()[ExifTags.Base.Orientation] = turn
    return np.array(ImageOps.exif_transpose(unturned))


def _check_size(
    name: str, upright: tuple[int, int], stored: tuple[int, int], size: tuple[int, int]
) -> None:
    if size not in (upright, stored):
        raise LeaflabError(
            f"is {size[0]} × {size[1]} pixels, but {name} is {upright[0]} × {upright[1]}"
        )


def _outlined(drawn: LesionMap, file: Path) -> LesionMap:
    """Where only the lesions were drawn, a plain ground gives the leaf's outline."""
    if not (drawn == CLEAR).any() or (leaf := leaf_pixels(load_photo(file, _OUTLINE_SIDE))) is None:
        return drawn
    outline = resized_map(np.where(leaf, LEAF, GROUND).astype(np.uint8), drawn.shape)
    beneath = outline[drawn == LESION] == LEAF
    if not leaf.any() or beneath.sum() < _LEAST_ON_LEAF * beneath.size:
        return drawn
    return np.where(drawn == CLEAR, outline, drawn)


def _refuse(faults: Iterable[str]) -> None:
    if lines := sorted(faults):
        raise LeaflabError("labels.masks: " + some(lines, between="\n  "))
