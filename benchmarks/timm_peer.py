"""The other peer: a plain fine-tuning from timm's own parts. peers.py calls it.

python benchmarks/timm_peer.py RUN [--score]
"""

import json
from pathlib import Path

import pandas as pd
import timm
import torch
from PIL import Image
from running import best_precision, peer_arguments
from timm.data import create_transform
from timm.optim import create_optimizer_v2
from timm.scheduler import CosineLRScheduler

EPOCHS, BATCH = 9, 32  # as many passes as fastai's fine_tune(8)


class Photos(torch.utils.data.Dataset):
    def __init__(self, rows: pd.DataFrame, training: bool) -> None:
        self.files, self.labels = rows.file.tolist(), rows.label.tolist()
        self.change = create_transform(224, training, crop_pct=1, crop_mode="squash")

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.change(Image.open(self.files[index]).convert("RGB")), self.labels[index]


def logits(network: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    with best_precision():
        return network(images.contiguous(memory_format=torch.channels_last)).float()


@torch.no_grad()
def accuracy(network: torch.nn.Module, rows: pd.DataFrame) -> float:
    batches = torch.utils.data.DataLoader(Photos(rows, False), BATCH)
    right = sum((logits(network.eval(), x).argmax(1) == y).sum().item() for x, y in batches)
    return right / len(rows)


def fit(network: torch.nn.Module, parts: dict[str, pd.DataFrame]) -> None:
    batches = torch.utils.data.DataLoader(Photos(parts["train"], True), BATCH, True, drop_last=True)
    optimizer = create_optimizer_v2(network, "adamw", 1e-3, 0.05)
    steps = EPOCHS * len(batches)
    schedule = CosineLRScheduler(optimizer, steps, warmup_t=steps // 10, t_in_epochs=False)
    for epoch in range(EPOCHS):
        network.train()
        for step, (images, labels) in enumerate(batches, epoch * len(batches)):
            schedule.step_update(step)
            scores = logits(network, images)
            torch.nn.functional.cross_entropy(scores, labels, label_smoothing=0.1).backward()
            optimizer.step()
            optimizer.zero_grad()
        print(epoch, accuracy(network, parts["val"]), flush=True)


def main() -> None:
    photos, score = peer_arguments(__doc__)
    photos["label"], classes = pd.factorize(photos.disease, sort=True)
    parts = dict(iter(photos.groupby("split")))

    torch.manual_seed(0)
    network = timm.create_model("mobilenetv3_large_100.ra_in1k", True, num_classes=len(classes))
    network.to(memory_format=torch.channels_last)
    if not score:
        fit(network, parts)
        torch.save(network.state_dict(), "weights.pt")
        return
    network.load_state_dict(torch.load("weights.pt"))
    held_out = parts.keys() & {"test", "field"}
    metrics = {part: {"disease": {"accuracy": accuracy(network, parts[part])}} for part in held_out}
    Path("results").mkdir(exist_ok=True)
    Path("results/metrics.json").write_text(json.dumps(metrics))


if __name__ == "__main__":
    main()
