"""Whether each paper's network runs in the phone app, and answers there as `predict` does.

python benchmarks/app_networks.py [MODEL ...] [--mirror FOLDER]

Each takes a few steps on blotches at 64 pixels and is really exported: operators are what is tried.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from app_on_device import answers_of, opened_app
from PIL import Image

from leaflab.core.files import digest_of
from leaflab.core.records import Dataset, Labels, PlacedPhoto
from leaflab.core.settings import read_params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.export.exporter import Exporter
from leaflab.inference.predictor import Predictor
from leaflab.models.registry import ModelCard, build_model

FIVE = "sa_shufflenetv2 pyconv_do_resnet50 sg_ica_mobilenetv3 se_multiresnet50 lse_resnet50"
SIDE, CLASSES, STEPS = 64, ("red", "green"), 4
PARTS = ["train"] * 12 + ["val"] * 6


def draw_photos(folder: Path) -> list[PlacedPhoto]:
    rng, photos = np.random.default_rng(0), []
    for number, part in enumerate(PARTS):
        blotches, name = rng.integers(0, 200, (8, 8, 3), np.uint8), f"{number}.png"
        blotches[..., number % 2] += 30
        Image.fromarray(blotches).resize((SIDE, SIDE)).save(folder / name)
        fields = dict.fromkeys(("path", "group", "copy_group"), name)
        fields |= {"source": "own", "digest": digest_of((folder / name).read_bytes())}
        fields |= {"disease": CLASSES[number % 2], "split": part}
        photos.append(PlacedPhoto(**fields, height=SIDE, width=SIDE))
    return photos


def export(name: str, folder: Path) -> list[Path]:
    entry = read_params(Path(__file__).parents[1] / "params.yaml")["models"][name]
    network, options = entry["network"], entry.get("options", {})
    sizes = dict.fromkeys(("photo_size", "height", "width"), SIDE)
    labels = Labels(classes=CLASSES)
    card = ModelCard(model=name, network=network, options=options, labels=labels, **sizes)
    photos = draw_photos(folder)
    store = PhotoStore.open(Workspace(folder, folder, folder), SIDE, {"own": str(folder)})
    torch.manual_seed(0)
    model = build_model(network, options, card.tasks)
    pixels = torch.tensor(np.stack([store.pixels(photo) for photo in photos]))
    optimiser = torch.optim.SGD(model.parameters(), 0.003)
    for _ in range(STEPS):
        optimiser.zero_grad()
        truth = torch.arange(len(photos)) % 2
        torch.nn.functional.cross_entropy(model(pixels)["disease"], truth).backward()
        optimiser.step()
    torch.optim.swa_utils.update_bn([pixels], model)
    Exporter(model.eval(), card, Dataset(name="blotches"), photos, store).export(folder, True)
    return [folder / photo.path for photo in photos]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=FIVE.split())
    parser.add_argument("--mirror")
    arguments = parser.parse_args()
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            photos = export(name, Path(scratch))
            with opened_app(Path(scratch, "model.onnx"), Path(scratch), arguments.mirror) as page:
                answered = answers_of(page, photos)
            rows = [answered[digest_of(photo.read_bytes())] for photo in photos]
            ours = list(Predictor(next(Path(scratch).glob("site/*.onnx"))).predict_many(photos))
        pairs = list(zip(rows, ours, strict=True))
        same = sum((row["guess"], row["guess_status"]) == (a.disease, a.status) for row, a in pairs)
        gap = max(abs(float(row["guess_confidence"]) - (a.confidence or 0)) for row, a in pairs)
        spread = np.ptp([answer.confidence for answer in ours])
        print(
            f"{name}: {same} of {len(rows)} the same; "
            f"confidence within {gap:.4f}, of a spread of {spread:.2f}"
        )


if __name__ == "__main__":
    main()
