"""Comparing and interrupting small trainings."""

import torch

from leaflab.core.pixels import to_network_input
from leaflab.training.checkpoint import Checkpoint


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def answers(model, examples):
    images = [to_network_input(examples.store.pixels(photo), 32, 32) for photo in examples.val]
    with torch.no_grad():
        return model(torch.stack([torch.tensor(image) for image in images]))["disease"].argmax(1)


def interrupt_after(epochs, monkeypatch):
    save = Checkpoint.save

    def save_then_stop(self, progress, finished):
        save(self, progress, finished)
        if len(progress.history) == epochs:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
