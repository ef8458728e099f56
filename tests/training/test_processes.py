import dataclasses
import os
import pickle
import socket
import subprocess
import sys

import pytest
import torch

from leaflab.models.registry import load_weights
from leaflab.training.stage import TrainingSummary
from tests.training.trainings import answers

ONE_OF_TWO_PROCESSES = """
import os, pickle, sys
from pathlib import Path
import torch
from leaflab.training import draws, learner
from leaflab.training.train import train
from leaflab.models.registry import save_weights
learner.choose_precision = lambda _: torch.float32  # as the check is: bfloat16 can tip a near tie
draws._FEWEST_DRAWS = 24  # unless both skip the same photos, one waits for the other for ever
folder = Path(sys.argv[1])
if trained := train(*pickle.loads((folder / "given").read_bytes()), folder):
    save_weights(folder / f"{os.environ['RANK']}.safetensors", trained.model, trained.card)
    trained.summary.save(folder / "summary.json")
"""


def test_two_processes_have_one_writer_and_exact_figures(make_examples, make_settings, tmp_path):
    # 15 validation photos in batches of 12 divide unevenly between the processes.
    examples = dataclasses.replace(make_examples(), mask=None)
    settings = make_settings(epochs=10, copies=4, learning_rate=0.003, skip_learned=0.5)
    (tmp_path / "given").write_bytes(pickle.dumps((settings, examples)))
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    group |= {"WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "USE_LIBUV": "0"}
    command = [sys.executable, "-c", ONE_OF_TWO_PROCESSES, tmp_path]
    ranks = [subprocess.Popen(command, env=os.environ | group | {"RANK": r}) for r in "01"]
    assert [rank.wait(300) for rank in ranks] == [0, 0]

    assert [file.name for file in tmp_path.glob("*.safetensors")] == ["0.safetensors"]
    model, _ = load_weights(tmp_path / "0.safetensors")
    truth = torch.tensor([examples.labels.classes.index(p.disease) for p in examples.val])
    reported = TrainingSummary.load(tmp_path / "summary.json").history[-1]["val_accuracy"]
    assert reported == pytest.approx((answers(model, examples) == truth).float().mean().item())
    assert reported > 0.6
