"""A tiny network, really trained and exported, on leaves with a red or blue spot in one corner."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from leaflab.core.files import digest_of
from leaflab.core.records import Dataset, Labels, PlacedPhoto, Severity
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.export.exporter import Exporter
from leaflab.inference.predictor import Predictor
from leaflab.models.leafnet import Backbone, LeafNet
from leaflab.models.registry import ModelCard

SPOTS = {"healthy": None, "锈病": (200, 60, 30), "=<b>blight</b>": (40, 50, 190)}
GRADES = ("none", "low", "high")
HEIGHT, WIDTH = 32, 64
COUNTS = {"train": 40, "val": 16, "test": 8}


class TinyBackbone(Backbone):
    width = 32

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, 2, 1), nn.BatchNorm2d(32), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, 2, 1), nn.BatchNorm2d(32), nn.ReLU()),
        )

    def feature_map(self, images):
        return self.layers(images)

    def maps(self, images):
        middle = self.layers[:6](images)
        return [middle, self.layers[6:](middle)]


def draw(disease, grade, seed):
    """The spot lies at the top left, and is larger for the higher grade."""
    pixels = np.random.default_rng(seed).normal((70, 150, 60), 12, (HEIGHT, WIDTH, 3))
    if SPOTS[disease]:
        pixels[2 : 2 + 6 * grade, 2 : 2 + 6 * grade] = SPOTS[disease]
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


def write_photos(folder):
    folder.mkdir()
    for part, count in COUNTS.items():
        for disease in SPOTS:
            for index in range(count):
                grade = 1 + index % 2 if SPOTS[disease] else 0
                number = len(list(folder.iterdir()))
                content, name = draw(disease, grade, number), f"{number}.png"
                (folder / name).write_bytes(content)
                yield PlacedPhoto(
                    **dict.fromkeys(("path", "group", "copy_group"), name),
                    **{"source": "own", "digest": digest_of(content), "split": part},
                    **{"disease": disease, "severity": grade, "height": HEIGHT, "width": WIDTH},
                    plain=True,
                )


def train(model, photos, store):
    pixels = torch.tensor(np.stack([store.pixels(photo) for photo in photos]))
    labels = {
        "disease": torch.tensor([list(SPOTS).index(photo.disease) for photo in photos]),
        "severity": torch.tensor([photo.severity for photo in photos]),
    }
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(60):
        optimiser.zero_grad()
        losses = [nn.functional.cross_entropy(v, labels[task]) for task, v in model(pixels).items()]
        sum(losses).backward()
        optimiser.step()
    return model.eval()


@pytest.fixture(scope="session")
def exporter(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    photos = list(write_photos(root / "photos"))
    (root / "locations.json").write_text(json.dumps({"own": str(root / "photos")}))
    store = replace(PhotoStore.open(Workspace(root, root, root), 48), folder=root / "pixels")
    severity = Severity(grades=GRADES, unit="grade")
    labels = Labels(classes=tuple(SPOTS), healthy=("healthy",), severity=severity)
    sizes = {"photo_size": 48, "height": HEIGHT, "width": WIDTH}
    card = ModelCard(
        model="tiny", network="tiny", options={}, labels=labels, **sizes, learned_from=("a", "b")
    )
    torch.manual_seed(0)
    training = [photo for photo in photos if photo.split == "train"]
    model = train(LeafNet(TinyBackbone(), card.tasks), training, store)
    return Exporter(model, card, Dataset(name="spots", crop="bean", synthetic=True), photos, store)


@pytest.fixture(scope="session")
def model_file(exporter, tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    exporter.export(results, try_int8=True).save(results / "export.json")
    return results / "model.onnx"


@pytest.fixture(scope="session")
def predictor(model_file):
    return Predictor(model_file)


@pytest.fixture(scope="session")
def leaves(exporter, predictor):
    """For each class, the bytes of a test photo that the model is sure about, at its worst."""
    photos = sorted((p for p in exporter.photos if p.split == "test"), key=lambda p: p.severity)
    files = [(photo.disease, exporter.store.file(photo).read_bytes()) for photo in photos]
    return {disease: file for disease, file in files if predictor.predict(file).status == "ok"}


@pytest.fixture(scope="session")
def blank():
    file = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT), "white").save(file, "JPEG")
    return file.getvalue()
