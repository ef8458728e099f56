"""A task is one object: training needs no other change for it, even where its targets are maps."""

import dataclasses

import numpy as np
import pytest
from torch import nn

from leaflab.tasks.task import Task, all_tasks
from leaflab.training.batches import Batches, Order
from leaflab.training.draws import Draw
from leaflab.training.train import train


class PixelHead(nn.Conv2d):
    def forward(self, images, maps):
        return super().forward(images)


class RedPatch(Task):
    name, rank, per_pixel = "patch", 9, True

    def names(self, labels):
        return ("elsewhere", "patch")

    def target(self, photo, labels, store=None):
        return (store.pixels(photo)[..., 0] > 128).astype(np.uint8)

    def needs_whole_leaf(self, photo):
        return True

    def head(self, model, size):
        return PixelHead(3, size, 1)


class PatchedStore:
    photo_size = 48

    def pixels(self, photo):
        pixels = np.zeros((48, 48, 3), np.uint8)
        pixels[12:30, 12:22, 0] = 255 * (photo.disease != "mould")
        return pixels


@pytest.fixture
def examples(make_examples, monkeypatch):
    monkeypatch.setitem(all_tasks(), "patch", RedPatch())
    return dataclasses.replace(make_examples(), store=PatchedStore())


@pytest.mark.parametrize(("pasted", "seed"), [(False, None), (False, 1), (True, 1)])
def test_a_map_follows_its_photo(examples, make_settings, pasted, seed):
    draws = [Draw(examples.train[0], examples.train[-1] if pasted else None)] * 16
    pixels, targets = Batches(examples, make_settings().recipe)[Order(draws, (64, 128), seed)]
    red = pixels[..., 0] > pixels[..., 0].amax((1, 2), keepdim=True) // 2
    marked = targets["patch"] == 1
    assert ((red & marked).sum((1, 2)) / (red | marked).sum((1, 2))).min() > 0.8


def test_it_is_learned_beside_the_disease(examples, make_settings, tmp_path):
    trained = train(make_settings(head_learning_rate=0.5, epochs=8), examples, tmp_path)
    assert list(trained.model.heads) == ["disease", "patch"]
    assert trained.summary.history[-1]["val_patch_accuracy"] > 0.98
