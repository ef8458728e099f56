import dataclasses

import numpy as np
import pytest
import torch

from leaflab.training import scenery
from leaflab.training.batches import Batches, Order
from leaflab.training.draws import Draw


def pasted_on_mould(examples, healthy):
    ground = examples.train[-1]
    return dataclasses.replace(
        examples,
        labels=examples.labels.model_copy(update={"healthy": healthy}),
        backgrounds={photo.digest: [ground] for photo in examples.train[:18]},
    )


def scenes(batches, examples, seed=0):
    draws = [Draw(examples.train[0], examples.train[-1])] * 24
    return batches[Order(draws, (48, 48), seed)][0]


@pytest.mark.parametrize("healthy", [(), ("healthy",)])
def test_foliage_is_made_of_healthy_leaves_that_may_be_pasted(
    make_examples, make_settings, healthy
):
    examples, lifted = pasted_on_mould(make_examples(), healthy), set()
    watched = dataclasses.replace(examples, mask=lambda p: lifted.add(p) or examples.mask(p))
    scenes(Batches(watched, make_settings().recipe), examples)
    assert lifted == {examples.train[0], *(examples.train[12:18] if healthy else ())}


def test_a_batch_does_not_depend_on_those_before_it(make_examples, make_settings):
    examples = pasted_on_mould(make_examples(), ("healthy",))
    fresh, used = (Batches(examples, make_settings().recipe) for _ in range(2))
    scenes(used, examples, seed=1)
    assert torch.equal(scenes(fresh, examples), scenes(used, examples))


@pytest.mark.parametrize("graded", [False, True])
def test_only_ungraded_scenes_are_varied(make_examples, make_settings, graded):
    examples = pasted_on_mould(make_examples(graded), ("healthy",))
    recipes = (make_settings(varied_scenes=varied).recipe for varied in (False, True))
    assert torch.equal(*(scenes(Batches(examples, r), examples) for r in recipes)) == graded


def test_outdoor_light_keeps_an_oblong_scene_and_its_mean_brightness():
    grey, rng = np.full((32, 64, 3), 100, np.uint8), np.random.default_rng(0)
    shots = np.stack([scenery.as_shot_outdoors(grey, rng) for _ in range(100)])
    assert shots.shape[1:] == grey.shape and shots.std() > 10
    assert shots.mean() == pytest.approx(100, abs=5)
