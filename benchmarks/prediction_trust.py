"""When a tomato model answers, and how often it is then right.

    python benchmarks/prediction_trust.py RUN DATA

RUN holds the data/ and results/ of a finished run; DATA holds not-leaves/ and plantvillage/.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from leaflab.core.pixels import load_photo, to_network_input
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.evaluation.metrics import Calibration
from leaflab.inference.predictor import Predictor
from leaflab.models.registry import load_weights


def report_part(name: str, predictor: Predictor, files: list[Path], truth: list[str]) -> list[str]:
    answers = list(predictor.predict_many(files))
    right = np.array([a.disease for a in answers]) == truth
    ok = np.array([a.status == "ok" for a in answers])
    error = Calibration.of(np.array([a.confidence for a in answers]), right).error
    print(
        f"{name}: {len(files)} photos, accuracy {right.mean():.1%}, ok {ok.mean():.1%}, "
        f"right among ok {right[ok].sum() / max(ok.sum(), 1):.1%}, "
        f"ok but wrong {(ok & ~right).mean():.1%}, calibration error {error:.3f}, "
        f"{dict(Counter(a.status for a in answers))}"
    )
    return [str(a.disease) for a in answers]


def pytorch_answers(weights: Path, files: list[Path]) -> list[str]:
    model, card = load_weights(weights)
    answers = []
    for file in files:
        pixels = to_network_input(load_photo(file, card.photo_size), card.height, card.width)
        with torch.inference_mode():
            logits = model(torch.tensor(pixels[np.newaxis]))["disease"]
        answers.append(card.labels.classes[logits.argmax()])
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    run, data = arguments.run, arguments.data
    predictor = Predictor(run / "results" / "model.onnx")
    store = PhotoStore.open(Workspace(run, run / "data"), predictor.info.photo_size)
    photos = read_table(run / "data" / "split.jsonl", PlacedPhoto)
    for part in ("test", "field"):
        if chosen := [photo for photo in photos if photo.split == part]:
            files = [store.file(photo) for photo in chosen]
            answers = report_part(part, predictor, files, [photo.disease for photo in chosen])
            expected = pytorch_answers(run / "results" / "weights.safetensors", files)
            print(f"{part}: PyTorch agrees on {np.equal(answers, expected).sum()} of {len(files)}")
    lab = data / "plantvillage" / "raw" / "color"
    strangers = {
        "not leaves": sorted((data / "not-leaves").iterdir()),
        "apple and grape": sorted([*lab.glob("Apple*/*"), *lab.glob("Grape*/*")]),
    }
    for name, files in strangers.items():
        counts = Counter(answer.status for answer in predictor.predict_many(files))
        print(f"{name}: ok for {counts['ok']} of {len(files)}, {dict(counts)}")


if __name__ == "__main__":
    main()
