from pathlib import Path

import pytest

from leaflab.core.files import digest_of
from leaflab.core.records import AuditedPhoto
from leaflab.core.settings import merged, read_params
from leaflab.split.placement import place_photos
from leaflab.split.stage import SplitSettings


@pytest.fixture(scope="session")
def params():
    return read_params(Path(__file__).parents[2] / "params.yaml")


@pytest.fixture(scope="session")
def photos():
    """Photos of one class, in groups of the given sizes."""

    def photos(disease, sizes, prefix="", **fields):
        names = [(f"{prefix}{disease}/{g}", n) for g, size in enumerate(sizes) for n in range(size)]
        return [
            AuditedPhoto(
                **{
                    "source": "own",
                    "path": f"{group}-{n}.jpg",
                    "digest": digest_of(f"{group}-{n}".encode()),
                    "disease": disease,
                    "width": 64,
                    "height": 64,
                    "group": group,
                    "copy_group": f"{group}-{n}",
                    **fields,
                }
            )
            for group, n in names
        ]

    return photos


@pytest.fixture(scope="session")
def place(params):
    def place(rows, file=None, field=None, kept=None, **split):
        settings = SplitSettings.read(
            merged(params, {"split": split, "field": {"train": True} | (field or {})})
        )
        return place_photos(rows, settings, file, kept)

    return place
