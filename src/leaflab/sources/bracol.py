"""BRACOL: coffee leaves with their predominant stress and its severity."""

import csv

from leaflab.core.errors import LeaflabError
from leaflab.core.records import Credit, Labels, LeftOut, ListedPhoto, Severity
from leaflab.sources.listing import Listing, digest_photos
from leaflab.sources.remote import Download, Locator, Source

_TABLE = "classification/dataset/dataset.csv"
_PHOTOS = "classification/dataset/leaf"
_REVISION = "a6c38b693094c2c4da4b82029fc8be7058506a16"
SOURCE = Source(
    "bracol",
    [Download(f"https://github.com/esgario/lara2018/archive/{_REVISION}.zip")],
    holds=[_PHOTOS, _TABLE],
)
CREDIT = Credit(name="BRACOL", licence="MIT", authors="Esgario, Krohling and Ventura 2020")

_STRESSES = {"0": "healthy", "1": "miner", "2": "rust", "3": "phoma", "4": "cercospora"}
_GRADES = ("0", "1", "2", "3", "4")


def read_bracol(locator: Locator) -> Listing:
    root = locator.folder(SOURCE)
    digests, left_out = digest_photos(root, [_PHOTOS], locator.workspace)
    try:
        with (root / _TABLE).open(encoding="utf-8-sig", newline="") as table:
            rows = {
                f"{_PHOTOS}/{row['id']}.jpg": (row["predominant_stress"], row["severity"])
                for row in csv.DictReader(table)
            }
    except (KeyError, UnicodeDecodeError):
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
        severity=Severity(grades=_GRADES, unit="grade"),
    )
    return Listing(photos, labels, {SOURCE.name: root}, left_out, [CREDIT])
