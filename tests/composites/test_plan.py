from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaflab.composites.choose import plan_composites
from leaflab.composites.stage import CompositeSettings
from leaflab.core.errors import LeaflabError
from leaflab.core.records import PhotoFile, PlacedPhoto
from leaflab.masks.stage import TRUSTED, SegmentSettings

SCENES = [PhotoFile(source="backgrounds", path=f"{n}.jpg", digest=f"b{n}") for n in range(10)]


def photo(name, disease="rust", split="train", group=None, field=False):
    names = {"path": name, "digest": name, "group": group or name, "copy_group": name}
    return PlacedPhoto(
        source="s", disease=disease, split=split, field=field, width=9, height=9, **names
    )


def classes(**sizes):
    return [photo(f"{name}{n}", name) for name, size in sizes.items() for n in range(size)]


def plan(photos, bad=(), **changes):
    verdicts = {p.digest: "empty" if p.digest in bad else TRUSTED for p in photos if not p.field}
    chosen = {"backgrounds": 3, "leaves": None, "folder": None, "seed": 0} | changes
    return plan_composites(photos, verdicts, SCENES, CompositeSettings(**chosen))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["train", "train", "val", "test", "field_val", "field"]),
            st.sampled_from("abcdefgh"),
            st.booleans(),
            st.booleans(),
        ),
        max_size=25,
    )
)
def test_only_trusted_training_leaves_of_no_held_out_group_are_pasted(rows):
    drawn = [photo(str(n), "rust", *row[:3]) for n, row in enumerate(rows)]
    bad = {str(n) for n, row in enumerate(rows) if row[3]}
    photos = drawn + classes(rust=10)
    held_out = {p.group for p in photos if p.split != "train"}
    expected = {p.digest for p in photos if p.group not in held_out and not p.field} - bad
    assert {composite.leaf.digest for composite in plan(photos, bad)[0]} == expected


def test_a_limit_draws_evenly_by_class_whatever_the_order():
    photos = classes(a=400, b=200, c=300, d=139)
    composites, summary = plan(photos, leaves=556)
    assert Counter(composite.leaf.path[0] for composite in composites) == dict.fromkeys("abcd", 139)
    assert all(len(set(composite.backgrounds)) == 3 for composite in composites)
    assert (summary.leaves, summary.backgrounds) == (556, 3)
    assert plan(photos[::-1], leaves=556)[0] == composites
    assert plan(photos, leaves=556, seed=1)[0] != composites


def test_a_limit_must_reach_every_class():
    with pytest.raises(LeaflabError, match="2 classes need one each"):
        plan(classes(a=5, b=5), leaves=1)


def test_a_leaf_gets_no_more_backgrounds_than_there_are():
    assert plan(classes(a=5, b=5), backgrounds=99)[1].backgrounds == len(SCENES)


def test_a_class_without_masks_borrows_outlines():
    composites, summary = plan(classes(a=20, b=20), bad={f"b{n}" for n in range(18)} | {"a0"})
    assert (summary.classes["a"].leaves, summary.classes["a"].held_back) == (19, {"empty": 1})
    assert (summary.classes["b"].leaves, summary.classes["b"].borrowed) == (20, 18)
    own = {row.leaf.digest for row in composites if not row.outline}
    assert {row.outline.digest for row in composites if row.outline} <= own


def test_nothing_is_pasted_without_enough_masks_in_all():
    photos = classes(a=20, b=20)
    composites, summary = plan(photos, bad={photo.digest for photo in photos[3:]})
    assert composites == [] and "3 of 40" in summary.off_because


def test_shared_backgrounds_are_the_same_for_every_leaf_and_nested():
    chosen = [
        {row.backgrounds for row in plan(classes(a=5, b=5), backgrounds=count, shared=True)[0]}
        for count in (2, 4)
    ]
    [[two], [four]] = chosen
    assert two == four[:2] and len(set(four)) == 4


@pytest.mark.parametrize(
    ("plain", "scenes", "field", "cut_out"),
    [(90, 10, 0, 90), (10, 90, 0, 0), (50, 0, 50, 50), (5, 0, 95, 0)],
)
def test_only_plain_photos_are_cut_out_and_only_where_they_are_many(plain, scenes, field, cut_out):
    photos = [p.model_copy(update={"plain": True}) for p in classes(a=plain)] + classes(b=scenes)
    photos += [photo(str(n), field=True) for n in range(field)]
    assert len(SegmentSettings(network="u2netp").to_cut_out(photos)) == cut_out
    assert len(SegmentSettings(network="u2netp", photos="all").to_cut_out(photos)) == plain + scenes
