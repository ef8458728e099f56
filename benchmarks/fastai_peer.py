"""The notebook that leaflab is measured against: fastai, tuned for the CPU, on a run's split.

python benchmarks/fastai_peer.py RUN [--score]
"""

import json
from pathlib import Path

import torch
from fastai.vision.all import ImageDataLoaders, Resize, aug_transforms, set_seed, vision_learner
from running import best_precision, peer_arguments


class HalfPrecision(torch.nn.Module):
    """fastai's own to_bf16 acts on CUDA alone."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        images = images.as_subclass(torch.Tensor).contiguous(memory_format=torch.channels_last)
        with best_precision():
            return self.model(images).float()


def main() -> None:
    photos, score = peer_arguments(__doc__)
    photos["valid"] = photos.split == "val"

    set_seed(0)
    loaders = ImageDataLoaders.from_df(
        photos[photos.split.isin(["train", "val"])],
        "/",
        fn_col="file",
        label_col="disease",
        valid_col="valid",
        item_tfms=Resize(224, "squish"),  # the default crop would cut an oblong leaf in half
        batch_tfms=aug_transforms(),
        bs=32,
        num_workers=0,
    )
    learner = vision_learner(loaders, "mobilenetv3_large_100.ra_in1k", path=".")
    network = learner.model
    if not score:
        layers = [HalfPrecision(layer) for layer in network]
        groups = learner.splitter(network)
        learner.model, learner.splitter = torch.nn.Sequential(*layers), lambda _: groups
        with learner.no_bar():
            learner.fine_tune(8, 1e-2)
        torch.save(network.state_dict(), "weights.pt")
        return

    network.load_state_dict(torch.load("weights.pt"))
    metrics = {}
    for part, rows in photos[photos.split.isin(["test", "field"])].groupby("split"):
        probabilities, truth = learner.get_preds(dl=loaders.test_dl(rows, with_labels=True))
        accuracy = (probabilities.argmax(1) == truth).float().mean().item()
        metrics[part] = {"disease": {"accuracy": accuracy}}
    Path("results").mkdir(exist_ok=True)
    Path("results/metrics.json").write_text(json.dumps(metrics))


if __name__ == "__main__":
    main()
