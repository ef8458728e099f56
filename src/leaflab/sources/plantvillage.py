"""PlantVillage: lab photos of single leaves, a folder for each crop and disease."""

import json
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.records import Credit, Labels, ListedPhoto
from leaflab.sources.listing import Listing, digest_photos
from leaflab.sources.plantdoc import with_field_photos
from leaflab.sources.remote import Download, Locator, Source
from leaflab.sources.transfer import HUGGING_FACE

LeafMap = Mapping[str, Sequence[str]]

PHOTOS = "raw/color"
_LEAF_MAP = "leaf_grouping/leaf-map.json"
_REVISION = "9e97599868962bd0079b8db4b7f1efa9185fa1e7"
_ADDRESS = f"{HUGGING_FACE}/datasets/mohanty/PlantVillage/resolve/{_REVISION}"
_PHOTOS_SHA256 = "fba30c6a7965e49be94b47a62f8aff6cfb1c35c27f475f22092b56db41745e84"
_LEAF_MAP_SHA256 = "3b4b253683c6911744959a3870a92509b1faa1ee34e9f8585e21d0fe6337a25b"
# Where the leaf map spells a class or a frame otherwise than the folders and files do.
_CLASS_IN_MAP = {"Apple___Black_rot": "Apple_Frogeye Spot"}
_FRAME_IN_MAP = ("com.g_tgs_fl", "com.g_fl")

SOURCE = Source(
    "plantvillage",
    [
        Download(f"{_ADDRESS}/data.zip", sha256=_PHOTOS_SHA256),
        Download(f"{_ADDRESS}/{_LEAF_MAP}", _LEAF_MAP, _LEAF_MAP_SHA256),
    ],
    holds=[PHOTOS],
)
CREDIT = Credit(
    name="PlantVillage",
    licence="CC BY-SA 3.0",
    authors="Hughes and Salathé 2015; Mohanty, Hughes and Salathé 2016",
)


def read_plantvillage(locator: Locator, crop: str = "") -> Listing:
    """The classes whose names start with `crop`."""
    root = locator.folder(SOURCE)
    folders = [f"{PHOTOS}/{path.name}" for path in (root / PHOTOS).glob(f"{crop}*___*/")]
    digests, left_out = digest_photos(root, sorted(folders), locator.workspace)
    if not digests:
        raise LeaflabError(f"{root / PHOTOS} holds no photos in folders named {crop}*___*")
    try:
        leaf_map = json.loads(file.read_bytes()) if (file := root / _LEAF_MAP).exists() else {}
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
    frame = PurePosixPath(path).stem.split("___")[-1].lower().split("copy")[0].strip()
    leaves = (*leaf_map.get(frame, ()), *leaf_map.get(frame.replace(*_FRAME_IN_MAP), ()))
    names = (disease, _CLASS_IN_MAP.get(disease))
    return next((leaf for leaf in leaves if leaf.partition(":::")[0] in names), None)
