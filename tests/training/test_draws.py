import dataclasses
from collections import Counter

import numpy as np
import pytest

from leaflab.composites.render import compose, lift
from leaflab.training.augmentation import Reframe
from leaflab.training.draws import draw_epoch, without_learned


def with_masks(examples, usable):
    """`usable` gives the number of leaves of each class that can be pasted."""
    by_class = {name: [p for p in examples.train if p.disease == name] for name in usable}
    leaves = [photo for name, count in usable.items() for photo in by_class[name][:count]]
    return dataclasses.replace(examples, backgrounds={p.digest: examples.train[:2] for p in leaves})


def epoch(examples, settings):
    return draw_epoch(examples, settings.recipe, np.random.default_rng(0))


def test_every_class_is_pasted_equally_often_whatever_its_masks(make_examples, make_settings):
    examples = with_masks(make_examples(), {"blight": 12, "healthy": 12, "mould": 4})
    draws = epoch(examples, make_settings(composite_share=0.5, copies=100))
    pasted = [draw for draw in draws if draw.background]
    assert all(draw.photo.digest in examples.backgrounds for draw in pasted)
    for count in Counter(draw.photo.disease for draw in pasted).values():
        assert count == pytest.approx(600, rel=0.1)


def test_nothing_is_pasted_when_a_class_has_no_masks(make_examples, make_settings):
    examples = with_masks(make_examples(), {"blight": 12, "healthy": 12})
    assert not any(draw.background for draw in epoch(examples, make_settings(copies=10)))


def test_the_papers_way_adds_each_planned_composite(make_examples, make_settings):
    examples = with_masks(make_examples(), {"blight": 3, "healthy": 3, "mould": 3})
    draws = epoch(examples, make_settings(composite_share=None))
    assert Counter(bool(draw.background) for draw in draws) == {False: 36, True: 18}


def test_an_epoch_shows_training_photos_only(make_examples, make_settings):
    examples = with_masks(make_examples(), {"blight": 12, "healthy": 12, "mould": 12})
    draws = epoch(examples, make_settings(copies=7))
    assert {p.split for draw in draws for p in (draw.photo, *draw.companions)} == {"train"}


def test_a_graded_leaf_is_alone_in_its_scene(make_examples, make_settings):
    examples = with_masks(make_examples(graded=True), {"blight": 12, "healthy": 12, "mould": 12})
    pasted = [draw for draw in epoch(examples, make_settings(copies=5)) if draw.background]
    assert pasted and not any(draw.companions for draw in pasted)


def test_field_photos_get_their_share(make_examples, make_settings):
    examples = make_examples()
    marked = [p.model_copy(update={"field": n < 6}) for n, p in enumerate(examples.train)]
    draws = epoch(dataclasses.replace(examples, train=marked), make_settings(field_share=0.5))
    assert Counter(draw.photo.field for draw in draws) == {False: 30, True: 30}


@pytest.mark.parametrize("size", [(128, 128), (96, 192)])
@pytest.mark.parametrize("pasted", [False, True])
def test_a_graded_leaf_keeps_its_share_of_lesions(make_settings, size, pasted):
    photo = np.zeros((120, 240, 3), np.uint8)
    photo[6:-6, 6:-6] = (0, 150, 0)
    photo[6:-6, 6:63] = (150, 0, 0)  # a quarter of the leaf, at its very end
    mask = 255 * photo.any(2).astype(np.uint8)
    reframe = Reframe(make_settings().recipe.augmentation, size, whole=True)
    for seed in range(50):
        reframe.set_random_seed(seed)
        if pasted:
            image = compose([lift(photo, mask)], 0 * photo, size, True, np.random.default_rng(seed))
        else:
            image = reframe(image=photo)["image"]
        lesion, green = (image[..., :2] > 60).sum((0, 1))
        assert lesion / (lesion + green) == pytest.approx(0.25, abs=0.02)


def test_repeated_masks_take_the_place_of_other_photos(make_examples, make_settings):
    examples = make_examples()
    photos = [
        p.model_copy(update={"lesions": None if n % 9 else "drawn"})
        for n, p in enumerate(examples.train)
    ]
    labels = examples.labels.model_copy(update={"lesions": True})
    examples = dataclasses.replace(examples, train=photos, labels=labels)
    draws = epoch(examples, make_settings(copies=10))
    assert len(draws) == 360
    assert sum(bool(draw.photo.lesions) for draw in draws) == pytest.approx(180, abs=25)


def test_only_what_is_learned_is_skipped(make_examples, make_settings):
    examples = with_masks(make_examples(), {"blight": 12, "healthy": 12, "mould": 12})
    settings = make_settings(copies=40, skip_learned=0.75)
    draws = epoch(examples, settings)
    learned = {p.digest: p.disease == "blight" for p in examples.train}
    kept = without_learned(draws, learned, settings.recipe, np.random.default_rng(0))
    before, after = (
        Counter((d.photo.disease, bool(d.background)) for d in of) for of in (draws, kept)
    )
    assert before - after == {("blight", False): int(0.75 * before["blight", False])}


@pytest.mark.parametrize("copies, left", [(10, 360), (20, 512), (100, 900)])
def test_skipping_leaves_a_small_set_its_steps(make_examples, make_settings, copies, left):
    examples, settings = make_examples(), make_settings(copies=copies, skip_learned=0.75)
    learned = {photo.digest: True for photo in examples.train}
    given = epoch(examples, settings), learned, settings.recipe, np.random.default_rng(0)
    assert len(without_learned(*given)) == left
