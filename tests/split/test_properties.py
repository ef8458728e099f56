import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
CLASSES = st.lists(st.lists(st.integers(1, 12), min_size=3, max_size=15), min_size=2, max_size=4)
RATIOS = st.sampled_from(["7:2:1", "9:1", "8:1:1", "1:1:1", "0.6:0.4", "98:1:1", "1:5:9"])
SEEDS = st.integers(0, 2**32 - 1)


def parts(placed):
    return {photo.path: photo.split for photo in placed}


@seeded
@given(CLASSES, RATIOS, SEEDS, st.sampled_from(["leaf", "photo"]))
def test_every_photo_has_one_part_whatever_the_order(photos, place, classes, ratio, seed, by):
    rows = [photo for name, sizes in enumerate(classes) for photo in photos(str(name), sizes)]
    placed, summary = place(rows, ratio=ratio, seed=seed, by=by)

    assert sorted(photo.path for photo in placed) == sorted(photo.path for photo in rows)
    assert not summary.dropped
    names = ["train", "val", "test"][: ratio.count(":") + 1]
    assert len({(photo.disease, photo.split) for photo in placed}) == len(classes) * len(names)
    assert list(summary.photos) == names
    if by == "leaf":
        assert len({(p.group, p.split) for p in placed}) == len({p.group for p in placed})
    random.Random(seed).shuffle(rows)
    assert place(rows, ratio=ratio, seed=seed, by=by)[0] == placed


@seeded
@given(st.integers(4, 12), SEEDS)
def test_groups_that_span_classes_stay_whole(photos, place, plots, seed):
    rng = random.Random(seed)
    rows = [
        photo.model_copy(update={"group": photo.group.split("/")[1]})
        for disease in "abc"
        for photo in photos(disease, [rng.randint(1, 6) for _ in range(plots)])
    ]
    placed, _ = place(rows, seed=seed)
    assert len(placed) == len(rows)
    assert len({(photo.group, photo.split) for photo in placed}) == plots
    assert len({(photo.disease, photo.split) for photo in placed}) == 9


@seeded
@given(SEEDS)
def test_large_groups_still_come_within_three_points_of_the_ratio(photos, place, seed):
    rng = random.Random(seed)
    rows = photos("a", [rng.randint(8, 40) for _ in range(22)])
    counts = Counter(photo.split for photo in place(rows, seed=seed)[0])
    for part, share in (("train", 0.7), ("val", 0.2), ("test", 0.1)):
        assert counts[part] / len(rows) == pytest.approx(share, abs=0.03)


@seeded
@given(SEEDS)
def test_new_photos_move_few_of_the_others(photos, place, seed):
    before = parts(place(photos("a", [1] * 200), seed=seed)[0])
    after = parts(place(photos("a", [1] * 205), seed=seed)[0])
    assert sum(after[path] != part for path, part in before.items()) <= 8


@pytest.mark.parametrize(
    ("ratio", "counts"), [("9:1", [180, 20]), ("7:2:1", [140, 40, 20]), ("8:2:0", [160, 40])]
)
def test_single_photos_split_exactly(photos, place, ratio, counts):
    _, summary = place(photos("a", [1] * 150) + photos("b", [1] * 50), ratio=ratio)
    assert list(summary.photos.values()) == counts


def test_the_seed_changes_the_split(photos, place):
    rows = photos("a", [2] * 30)
    assert parts(place(rows, seed=0)[0]) != parts(place(rows, seed=1)[0])


def test_a_new_photo_in_a_long_run_seldom_moves_other_runs(photos, place):
    moved = 0
    for seed in range(40):
        before = parts(place(photos("a", [19] + [20] * 14), seed=seed)[0])
        after = parts(place(photos("a", [20] * 15), seed=seed)[0])
        moved += any(after[path] != part for path, part in before.items())
    assert moved <= 4
