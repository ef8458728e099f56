import numpy as np
import pytest
from PIL import Image

from leaflab.core.files import digest_of
from leaflab.core.records import Labels, PlacedPhoto, Severity
from leaflab.core.settings import merged, read_params
from leaflab.core.store import PhotoStore
from leaflab.models.registry import save_weights
from leaflab.training.draws import Examples
from leaflab.training.stage import TrainSettings
from leaflab.training.train import train

COLOURS = {"blight": (150, 90, 30), "healthy": (40, 170, 50), "mould": (200, 200, 60)}
GRADES = Severity(grades=("none", "some"), unit="grade")


def square_mask(photo):
    mask = np.zeros((photo.height, photo.width), np.uint8)
    mask[8:-8, 8:-8] = 255
    return mask


@pytest.fixture(scope="session")
def make_examples(tmp_path_factory):
    """Noisy squares, coloured by class: 12 of each for training and 5 for validation."""
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    photos = []
    for disease, colour in COLOURS.items():
        for number in range(17):
            file = folder / f"{disease}-{number}.png"
            noisy = rng.normal(colour, 20, (48, 48, 3)).clip(0, 255)
            Image.fromarray(noisy.astype(np.uint8)).save(file)
            photos.append(
                PlacedPhoto(
                    source="own",
                    path=file.name,
                    digest=digest_of(file.read_bytes()),
                    disease=disease,
                    width=48,
                    height=48,
                    group=file.name,
                    copy_group=file.name,
                    split="train" if number < 12 else "val",
                )
            )
    store = PhotoStore(folder / "cache", {"own": str(folder)}, 48)

    def make(graded=False):
        rows = photos
        if graded:
            rows = [p.model_copy(update={"severity": int(p.disease != "healthy")}) for p in photos]
        labels = Labels(classes=tuple(COLOURS), severity=GRADES if graded else None)
        return Examples.gather(labels, rows, [], store, square_mask)

    return make


@pytest.fixture(scope="session")
def make_settings(pytestconfig):
    params = read_params(pytestconfig.rootpath / "params.yaml")

    def make(seed=0, **recipe):
        small = {"image_size": 32, "epochs": 2, "batch_size": 12, "pretrained": False}
        changes = {
            "model": "tiny",
            "models": {"tiny": {"network": "shufflenetv2", "recipes": {"fast": small | recipe}}},
            "train": {"seed": seed, "device": "cpu"},
        }
        return TrainSettings.read(merged(params, changes))

    return make


@pytest.fixture(scope="session")
def learnt(make_examples, make_settings, tmp_path_factory):
    settings = make_settings(epochs=6, copies=4, learning_rate=0.005)
    return train(settings, make_examples(graded=True), tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session")
def teacher_file(learnt, tmp_path_factory):
    file = tmp_path_factory.mktemp("teacher") / "weights.safetensors"
    save_weights(file, learnt.model, learnt.card)
    return file
