"""Check and time the training step of the five networks beside a plain fp32 loop.

    python benchmarks/throughput.py [--device cuda] [--models se_multiresnet50 ...] [--no-bf16]

Needs no photos, downloads, DVC or MLflow. Both loops get the same network, batch and image size,
with the batch already on the device. The check is that both learn a small task of colours.
"""

import argparse
import itertools
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F

from leaflab.core.devices import choose_device
from leaflab.core.settings import read_params
from leaflab.models.leafnet import LeafNet
from leaflab.models.registry import build_model
from leaflab.tasks.task import Lesson
from leaflab.training.batches import Batch
from leaflab.training.learner import Learner
from leaflab.training.processes import Processes
from leaflab.training.stage import TrainSettings

FIVE = ["sa_shufflenetv2", "pyconv_do_resnet50", "sg_ica_mobilenetv3"]
FIVE += ["se_multiresnet50", "lse_resnet50"]
TASKS = {"disease": 5, "severity": 5}
Loop = Callable[[Batch, int], float]  # takes so many steps, and gives the last one's loss


def plain_loop(model: LeafNet, settings: TrainSettings, device: torch.device) -> Loop:
    model.to(device).train()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)

    def run(batch: Batch, steps: int) -> float:
        pixels = batch[0].permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)  # NCHW in memory
        for _ in range(steps):
            logits = model(pixels)
            loss = sum(F.cross_entropy(logits[task], batch[1][task]) for task in TASKS) / len(TASKS)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            last = loss.item()
        return last

    return run


def leaflab_loop(model: LeafNet, settings: TrainSettings, device: torch.device) -> Loop:
    weights = {name: torch.ones(head.out_features) for name, head in model.heads.items()}
    lesson = Lesson(None, weights, settings.recipe.label_smoothing)
    learner = Learner(model, settings.recipe, lesson, None, device, Processes())

    def run(batch: Batch, steps: int) -> float:
        return learner.learn(itertools.repeat(batch, steps), [0.2] * steps)[0]["loss"]

    return run


def colours(count: int, side: int, device: torch.device) -> Batch:
    labels = torch.arange(count) % 5
    pixels = torch.randint(128, (5, 1, 1, 3))[labels] + torch.randint(128, (count, side, side, 3))
    return pixels.to(device, torch.uint8), dict.fromkeys(TASKS, labels.to(device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--models", nargs="+", default=FIVE)
    parser.add_argument("--no-bf16", action="store_true", help="as on a CPU that lacks it")
    arguments = parser.parse_args()
    if arguments.no_bf16:
        torch.cpu._is_avx512_bf16_supported = lambda: False
    device = choose_device(arguments.device)
    warm_up, steps = (5, 40) if device.type == "cuda" else (1, 4)
    params = read_params(Path(__file__).resolve().parents[1] / "params.yaml")
    # All plain loops go first, since leaflab's tunes the allocator of the whole process.
    for make_loop, name in itertools.product((plain_loop, leaflab_loop), arguments.models):
        settings = TrainSettings.read(params | {"model": name})
        torch.manual_seed(0)
        model = build_model(settings.network, settings.options, TASKS)
        model.backbone.pretrained = settings.network == "resnet50"  # freezes as in a real run
        batch = colours(settings.recipe.batch_size, 224, device)
        loop = make_loop(model, settings, device)
        first = loop(batch, warm_up)
        start = time.perf_counter()
        last = loop(batch, steps)
        rate = steps * len(batch[0]) / (time.perf_counter() - start)
        verdict = "learns" if last < first else "DOES NOT LEARN"
        print(
            f"{name:20}{make_loop.__name__:14}{rate:8.1f} photos/s  "
            f"loss {first:.2f} to {last:.2f}, {verdict}",
            flush=True,
        )


if __name__ == "__main__":
    main()
