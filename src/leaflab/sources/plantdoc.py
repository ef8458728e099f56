"""PlantDoc: field and web photos, as a data set or as the field part of PlantVillage's crops."""

from collections.abc import Mapping
from pathlib import Path

from leaflab.core.records import Credit, Labels, LeftOut, ListedPhoto
from leaflab.sources.listing import Listing, digest_photos
from leaflab.sources.remote import Download, Locator, Source

_REVISION = "5467f6012d78d1c446145d5f582da6096f852ae8"
SOURCE = Source(
    "plantdoc",
    [Download(f"https://github.com/pratikkayal/PlantDoc-Dataset/archive/{_REVISION}.zip")],
    holds=["train", "test"],
)
CREDIT = Credit(name="PlantDoc", licence="CC BY 4.0", authors="Singh et al. 2020")

# Two training photos and no test photo: too few for a class of PlantDoc's own.
_SPIDER_MITES = "Tomato two spotted spider mites leaf"
IN_PLANTVILLAGE = {
    "Apple Scab Leaf": "Apple___Apple_scab",
    "Apple leaf": "Apple___healthy",
    "Apple rust leaf": "Apple___Cedar_apple_rust",
    "Bell_pepper leaf": "Pepper,_bell___healthy",
    "Bell_pepper leaf spot": "Pepper,_bell___Bacterial_spot",
    "Blueberry leaf": "Blueberry___healthy",
    "Cherry leaf": "Cherry_(including_sour)___healthy",
    "Corn Gray leaf spot": "Corn_(maize)___Cercospora_leaf_spot Gray_leaf_spot",
    "Corn leaf blight": "Corn_(maize)___Northern_Leaf_Blight",
    "Corn rust leaf": "Corn_(maize)___Common_rust_",
    "Peach leaf": "Peach___healthy",
    "Potato leaf early blight": "Potato___Early_blight",
    "Potato leaf late blight": "Potato___Late_blight",
    "Raspberry leaf": "Raspberry___healthy",
    "Soyabean leaf": "Soybean___healthy",
    "Squash Powdery mildew leaf": "Squash___Powdery_mildew",
    "Strawberry leaf": "Strawberry___healthy",
    "Tomato Early blight leaf": "Tomato___Early_blight",
    "Tomato Septoria leaf spot": "Tomato___Septoria_leaf_spot",
    "Tomato leaf": "Tomato___healthy",
    "Tomato leaf bacterial spot": "Tomato___Bacterial_spot",
    "Tomato leaf late blight": "Tomato___Late_blight",
    "Tomato leaf mosaic virus": "Tomato___Tomato_mosaic_virus",
    "Tomato leaf yellow virus": "Tomato___Tomato_Yellow_Leaf_Curl_Virus",
    "Tomato mold leaf": "Tomato___Leaf_Mold",
    _SPIDER_MITES: "Tomato___Spider_mites Two-spotted_spider_mite",
    "grape leaf": "Grape___healthy",
    "grape leaf black rot": "Grape___Black_rot",
}


def read_plantdoc(locator: Locator) -> Listing:
    names = {name: name for name in IN_PLANTVILLAGE}
    root, photos, left_out = _photos(locator, names, field=False)
    reason = "its class has too few photos in PlantDoc"
    left_out += [LeftOut(path=p.path, reason=reason) for p in photos if p.disease == _SPIDER_MITES]
    photos = [photo for photo in photos if photo.disease != _SPIDER_MITES]
    classes = tuple(sorted({photo.disease for photo in photos}))
    healthy = tuple(name for name in classes if IN_PLANTVILLAGE[name].endswith("healthy"))
    labels = Labels(classes=classes, healthy=healthy)
    return Listing(photos, labels, {SOURCE.name: root}, left_out, [CREDIT])


def with_field_photos(lab: Listing, locator: Locator) -> Listing:
    """PlantVillage's photos, and PlantDoc's of the same classes where there are any."""
    if not locator.available(SOURCE):
        print("The mirror holds no plantdoc folder, so this run has no field photos.")
        return lab
    classes = lab.labels.classes
    names = {name: disease for name, disease in IN_PLANTVILLAGE.items() if disease in classes}
    root, photos, left_out = _photos(locator, names, field=True)
    if not photos:
        return lab
    return Listing(
        [*lab.photos, *photos],
        lab.labels,
        {**lab.locations, SOURCE.name: root},
        [*lab.left_out, *left_out],
        [*lab.credits, CREDIT],
    )


def _photos(
    locator: Locator, names: Mapping[str, str], field: bool
) -> tuple[Path, list[ListedPhoto], list[LeftOut]]:
    root = locator.folder(SOURCE)
    folders = [f"{part}/{name}" for part in SOURCE.holds for name in names]
    present = [folder for folder in folders if (root / folder).is_dir()]
    digests, left_out = digest_photos(root, present, locator.workspace)
    photos = [
        ListedPhoto(
            source=SOURCE.name,
            path=path,
            digest=digest,
            disease=names[path.split("/")[1]],
            given_split="test" if path.startswith("test/") else "train",
            field=field,
        )
        for path, digest in digests.items()
    ]
    return root, photos, left_out
