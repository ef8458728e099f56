from collections import Counter

import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.records import PlacedPhoto, read_table, write_table
from leaflab.core.settings import merged
from leaflab.core.workspace import Workspace
from leaflab.split.placement import check_split, place_photos
from leaflab.split.stage import SplitSettings
from pipeline import split as stage


def changed(photo, **fields):
    return photo.model_copy(update=fields)


@pytest.fixture
def lab(photos):
    return photos("a", [1] * 50) + photos("b", [1] * 50)


@pytest.fixture
def field(photos):
    return [
        *photos("a", [1] * 20, "field/train/", field=True, given_split="train"),
        *photos("a", [1] * 10, "field/test/", field=True, given_split="test"),
    ]


@pytest.mark.parametrize("ratio", ["7", "7:2:1:1", "9:0", "a:b", "-1:2", "nan:1", 541])
def test_a_bad_ratio_is_refused(lab, place, ratio):
    with pytest.raises(LeaflabError, match=r"split\.ratio: .* such as 7:2:1"):
        place(lab, ratio=ratio)


def test_too_few_leaves_for_validation_are_refused(photos, place):
    with pytest.raises(LeaflabError, match="too few different leaves"):
        check_split(place(photos("a", [4]) + photos("b", [4]))[0], "ab")


def test_the_random_split_counts_its_siblings(photos, place):
    rows = photos("a", [10] * 10)
    assert place(rows)[1].with_sibling_in_training == {"val": 0, "test": 0}
    summary = place(rows, by="photo")[1]
    assert summary.with_sibling_in_training["test"] == 10
    assert "10 of 10 test photos may show a leaf that is also in training" in "\n".join(
        summary.lines()
    )


@pytest.mark.parametrize("by", ["leaf", "photo"])
def test_conflicting_copies_only_train(lab, place, by):
    rows = [
        changed(p, group=f"g{n % 50}", copy_group=f"g{n % 50}", conflict=True) if n % 50 < 9 else p
        for n, p in enumerate(lab)
    ]
    placed, _ = place(rows, by=by)
    assert Counter(photo.split for photo in placed if photo.conflict) == {"train": 18}


def test_ready_made_parts_lose_their_leaks(photos, place):
    train, val, test = (photos("a", [1] * 5, p, given_split=p) for p in ("train", "val", "test"))
    train[0] = changed(train[0], group=test[0].group, copy_group=test[0].copy_group)
    train[1] = changed(train[1], group=test[1].group)
    val[0] = changed(val[0], conflict=True)
    placed, summary = place(train + val + test)
    assert all(photo.split == photo.given_split for photo in placed)
    assert {photo.path for photo in summary.dropped} == {train[0].path, val[0].path}
    assert summary.with_sibling_in_training["test"] == 1


@pytest.mark.parametrize(
    ("given", "counts"),
    [
        (["train"] * 90 + ["test"] * 10, {"train": 70, "val": 20, "test": 10}),
        ([None] * 90 + ["test"] * 10, {"train": 70, "val": 20, "test": 10}),
        (["train"] * 95 + ["val"] * 5, {"train": 95, "val": 5}),
        (["train"] * 100, {"train": 70, "val": 20, "test": 10}),
    ],
)
def test_missing_parts_come_from_training(photos, place, given, counts):
    rows = photos("a", [1] * 100)
    rows = [changed(photo, given_split=part) for photo, part in zip(rows, given, strict=True)]
    assert place(rows)[1].photos == counts


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"train": False}, {"train": 70, "val": 20, "test": 10, "field_val": 20, "field": 10}),
        ({}, {"train": 86, "val": 20, "test": 10, "field_val": 4, "field": 10}),
        ({"held_out_only": True}, {"train": 115, "val": 5, "test": 10}),
    ],
)
def test_field_parts(lab, field, place, options, counts):
    placed, summary = place(lab + field, field=options)
    assert summary.photos == counts
    lab_parts = {"train"} if "held_out_only" in options else {"train", "val", "test"}
    assert {photo.split for photo in placed if not photo.field} == lab_parts


@pytest.mark.parametrize("by", ["leaf", "photo"])
@pytest.mark.parametrize("train", [False, True])
def test_copies_of_field_test_photos_are_dropped(lab, field, place, by, train):
    field[0] = changed(field[0], group=field[-1].group, copy_group=field[-1].copy_group)
    placed, summary = place(lab + field, field={"train": train}, by=by)
    assert [photo.path for photo in summary.dropped] == [field[0].path]
    assert sum(photo.split == "field" for photo in placed) == 10


def test_unsplit_field_photos_give_a_share_to_the_field_test(lab, photos, place):
    counts = place(lab + photos("a", [2] * 20, "field/", field=True), field={"train": False})[
        1
    ].photos
    assert (counts["field_val"], counts["field"]) == (36, 4)


def test_only_the_field_test_needs_field_photos(lab, photos, place):
    assert place(lab, field={"train": True})[0] == place(lab, field={"train": False})[0]
    with pytest.raises(LeaflabError, match=r"field\.held_out_only is true, but no photo"):
        place(lab, field={"held_out_only": True})
    placed, _ = place(lab + photos("c", [1] * 9, field=True), field={"train": False})
    with pytest.raises(LeaflabError, match=r"none of c\. Set field\.train"):
        check_split(placed, "abc")


@pytest.mark.parametrize("options", [{"train": False}, {"train": True}, {"held_out_only": True}])
def test_the_split_can_be_fed_back(lab, field, photos, params, options, tmp_path):
    workspace = Workspace(tmp_path, tmp_path / "data", tmp_path / "results")
    write_table(workspace.data / "photos.jsonl", lab + field + photos("=x, 锈", [1] * 10))
    stage.run(merged(params, {"field": options}), workspace)
    first = read_table(workspace.data / "split.jsonl", PlacedPhoto)
    assert b"'=x" in (workspace.results / "split.csv").read_bytes()

    again = {"field": options, "split": {"file": "results/split.csv", "seed": 5}}
    stage.run(merged(params, again), workspace)
    assert read_table(workspace.data / "split.jsonl", PlacedPhoto) == first


def split_file(folder, rows):
    lines = [f"{p.path},{('train', 'train', 'valid', 'Test')[n % 4]}" for n, p in enumerate(rows)]
    (folder / "split.csv").write_text("\n".join(["path,split", *lines]))
    return folder / "split.csv"


def test_a_split_file_covers_the_lab_photos(lab, field, place, tmp_path):
    _, summary = place(lab + field, split_file(tmp_path, lab[4:]))
    assert summary.photos == {"train": 64, "val": 24, "test": 24, "field_val": 4, "field": 10}
    assert {photo.path for photo in summary.dropped} == {photo.path for photo in lab[:4]}


def test_the_split_file_of_another_data_set_is_refused(lab, photos, place, tmp_path):
    for rows in (photos("c", [1] * 20), lab[:50], lab + photos("c", [1] * 20)):
        with pytest.raises(LeaflabError, match=r"set split\.file to null"):
            place(lab, split_file(tmp_path, rows))
    with pytest.raises(LeaflabError, match="is in both train and val"):
        place(lab, split_file(tmp_path, lab[:2] + lab))


@pytest.mark.parametrize("options", [{}, {"held_out_only": True}])
def test_no_sibling_of_a_photo_marked_for_testing_trains(lab, photos, place, options):
    field = photos("a", [2] * 30, "field/", field=True)
    field[:20:2] = [changed(photo, given_split="test") for photo in field[:20:2]]
    lab[0] = changed(lab[0], given_split="test")
    placed, _ = place(lab + field, field=options)
    marked = {photo.group for photo in lab + field if photo.given_split}
    assert {photo.split for photo in placed if photo.group in marked} <= {"test", "field"}
    assert sum(photo.field and photo.group in marked for photo in placed) == 20


def test_a_class_missing_from_validation_is_said(lab, photos, place):
    assert not place(lab)[1].warnings
    assert "c has no photos in val" in "\n".join(place(lab + photos("c", [8]))[1].lines())


def test_labels_changed_in_a_split_file_are_refused(lab, params, tmp_path):
    def place(label, corrected=()):
        rows = [f"{p.path},{label(p)},{('train', 'val')[n % 2]}" for n, p in enumerate(lab)]
        (tmp_path / "split.csv").write_text("\n".join(["path,disease,split", *rows]))
        settings = SplitSettings.read(params)
        return place_photos(lab, settings, tmp_path / "split.csv", corrected=corrected)[0]

    def one_changed(photo):
        return "b" if photo is lab[0] else photo.disease.upper()

    with pytest.raises(LeaflabError, match=r"a/0-0\.jpg is 'b' there and 'a' in the data"):
        place(one_changed)
    assert place(one_changed, {lab[0].digest}) == place(lambda photo: ord(photo.disease))


@pytest.fixture
def sites(photos):
    north = photos("a", [1] * 90, "north/", site="North")
    return north + photos("a", [1] * 30, "south/", site="South", source="south")


def test_a_site_is_held_out_whole(sites, place):
    placed, summary = place(sites, test_sites="south")
    assert summary.photos == {"train": 70, "val": 20, "test": 30}
    assert all((photo.split == "test") == (photo.site == "South") for photo in placed)
    with pytest.raises(LeaflabError, match="'west'; choose from: North, South"):
        place(sites, test_sites=["west"])
    with pytest.raises(LeaflabError, match="every site"):
        place(sites, test_sites=["north", "south"])


def test_a_folder_without_parts_gets_its_own_beside_one_with_parts(sites, place):
    sites[:90] = [changed(p, given_split=("train", "val")[n % 2]) for n, p in enumerate(sites[:90])]
    counts = Counter(photo.split for photo in place(sites)[0] if photo.site == "South")
    assert counts == {"train": 21, "val": 6, "test": 3}


def test_folds_test_every_leaf_once(photos, place):
    rows = photos("a", [4] * 25, given_split="train") + photos("b", [1, 2] * 10, given_split="val")
    tested = Counter()
    for fold in range(5):
        placed, _ = place(rows, folds=5, fold=fold)
        assert len({(p.group, p.split) for p in placed}) == 45
        assert Counter(p.disease for p in placed if p.split == "test") == {"a": 20, "b": 6}
        assert {p.disease for p in placed if p.split == "val"} == {"a", "b"}
        tested.update(photo.path for photo in placed if photo.split == "test")
    assert tested == Counter(photo.path for photo in rows)
    with pytest.raises(LeaflabError, match="the folds are 0 to 4"):
        place(rows, folds=5, fold=5)


def test_a_number_of_photos_is_even_by_class_and_the_same_for_any_split(lab, photos, place):
    rows = lab + photos("c", [1] * 10)
    (placed, summary), (other, _) = (place(rows, photos=70, by=by) for by in ("leaf", "photo"))
    assert Counter(photo.disease for photo in placed) == {"a": 30, "b": 30, "c": 10}
    assert [photo.path for photo in placed] == [photo.path for photo in other]
    assert summary.method.endswith("70 of 110 photos") and not summary.dropped
