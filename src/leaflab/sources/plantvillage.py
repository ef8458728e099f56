"""PlantVillage: lab photos of single leaves, a folder for each crop and disease."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.records import Credit, Labels, ListedPhoto
from leaflab.sources.listing import Listing, digest_photos
from leaflab.sources.plantdoc import with_field_photos
from leaflab.sources.remote import Download, Locator, Source

LeafMap = Mapping[str, Sequence[str]]

_PHOTOS = "raw/color"
_LEAF_MAP = "leaf_grouping/leaf-map.json"
_REVISION = "9e97599868962bd0079b8db4b7f1efa9185fa1e7"
_ADDRESS = f"https://huggingface.co/datasets/mohanty/PlantVillage/resolve/{_REVISION}"


def _read_leaf_map(root: Path) -> LeafMap:
    file = root / _LEAF_MAP
    return json.loads(file.read_bytes()) if file.exists() else {}


SOURCE = Source(
    "plantvillage",
    [Download(f"{_ADDRESS}/data.zip"), Download(f"{_ADDRESS}/{_LEAF_MAP}", _LEAF_MAP)],
    holds=[_PHOTOS],
    check=_read_leaf_map,
)
CREDIT = Credit(
    name="PlantVillage",
    licence="CC BY-SA 3.0",
    authors="Hughes and Salathé 2015; Mohanty, Hughes and Salathé 2016",
)


def read_plantvillage(locator: Locator, crop: str = "") -> Listing:
    """The classes whose names start with `crop`."""
    root = locator.folder(SOURCE)
    folders = [f"{_PHOTOS}/{path.name}" for path in (root / _PHOTOS).glob(f"{crop}*___*/")]
    digests, left_out = digest_photos(root, sorted(folders), locator.workspace)
    if not digests:
        raise LeaflabError(f"{root / _PHOTOS} holds no photos in folders named {crop}*___*")
    try:
        leaf_map = _read_leaf_map(root)
    except ValueError:
        raise LeaflabError(f"{root / _LEAF_MAP} is damaged; fetch it again") from None
    photos = [
        ListedPhoto(
            source=SOURCE.name,
            path=path,
            digest=digest,
            disease=(disease := path.split("/")[2]),
            leaf=_leaf_of(path, disease, leaf_map),
        )
        for path, digest in digests.items()
    ]
    classes = tuple(sorted({photo.disease for photo in photos}))
    labels = Labels(classes=classes, healthy=tuple(c for c in classes if c.endswith("healthy")))
    lab = Listing(photos, labels, {SOURCE.name: root}, left_out, [CREDIT])
    return with_field_photos(lab, locator)


def _leaf_of(path: str, disease: str, leaf_map: LeafMap) -> str | None:
    """Frame names recur between classes, so only an entry of the photo's own class counts."""
    frame = PurePosixPath(path).stem.split("___")[-1].split("copy")[0].strip().lower()
    return next(
        (leaf for leaf in leaf_map.get(frame, ()) if leaf.startswith(f"{disease}:::")), None
    )
