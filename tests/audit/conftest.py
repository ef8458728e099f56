from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from leaflab.audit.inspection import Inspection
from leaflab.core.settings import merged, read_params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.sources.own import read_own
from leaflab.sources.stage import LabelSettings


@pytest.fixture(scope="session")
def params():
    return read_params(Path(__file__).parents[2] / "params.yaml")


@pytest.fixture
def add(tmp_path):
    """Save a picture, by default a new one with detail at every scale, among the photos."""
    rng = np.random.default_rng(0)

    def add(path, image=None, side=48, **options):
        if image is None:
            layers = [
                Image.fromarray(rng.integers(0, 255, (n, n, 3), np.uint8)) for n in (4, 12, 30)
            ]
            pixels = np.mean([layer.resize((side, side)) for layer in layers], axis=0)
            image = Image.fromarray((pixels * 1.6 - 90).clip(10, 240).astype(np.uint8))
        (tmp_path / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / "photos" / path, **options)
        return image

    return add


@pytest.fixture
def inspect(tmp_path, params):
    def inspect(**labels):
        settings = LabelSettings.read(merged(params, {"labels": labels}))
        listing = read_own(tmp_path / "photos", settings, Workspace(tmp_path))
        store = PhotoStore(tmp_path / "pixels", {"own": str(tmp_path / "photos")}, 288)
        return Inspection.of(listing.photos, store).findings(32)

    return inspect


@pytest.fixture
def audited(inspect):
    return lambda **labels: {photo.path: photo for photo in inspect(**labels).photos}
