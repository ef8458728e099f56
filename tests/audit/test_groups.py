import random
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.altered_copies import ALTERATIONS, shot_again
from leaflab.core import store
from leaflab.core.likeness import marks_of, seen_before
from leaflab.sources.demo import draw_leaf
from leaflab.split.placement import place_photos
from leaflab.split.stage import SplitSettings


@pytest.fixture(autouse=True)
def unrelated_photos(add):
    for letter in "abcdefghijklmnopqrstuvwxyz":
        add(f"rust/{letter}.jpg")
    for letter in "abcde":
        add(f"spot/{letter}.jpg")


def together(photos, *paths):
    return len({photos[path].group for path in paths}) == 1


def test_altered_copies_join_their_source_and_nothing_else(add, audited):
    rng = random.Random(0)
    for name, alter in ALTERATIONS.items():
        add(f"rust/{name}.webp", alter(add(f"rust/{name[::-1]}.png", side=200), rng), quality=70)
    photos = audited()
    for name in ALTERATIONS:
        copy, source = photos[f"rust/{name}.webp"], photos[f"rust/{name[::-1]}.png"]
        assert (copy.group, copy.copy_group) == (source.group, source.copy_group), name
    assert len({photo.group for photo in photos.values()}) == len(photos) - len(ALTERATIONS)
    assert not any(photo.conflict for photo in photos.values())


def test_a_copy_in_another_class_is_a_conflict(add, audited, tmp_path):
    shutil.copy(tmp_path / "photos/rust/a.jpg", tmp_path / "photos/spot/same.jpg")
    add("spot/turned.jpg", add("rust/new.jpg", side=128).rotate(90))
    assert {path for path, photo in audited().items() if photo.conflict} == {
        *("rust/a.jpg", "spot/same.jpg", "rust/new.jpg", "spot/turned.jpg")
    }


@pytest.mark.parametrize(("side", "corner"), [(60, 70), (24, 88), (24, 20), (12, 94)])
def test_a_fixed_camera_and_backdrop_make_no_copies(add, audited, side, corner):
    backdrop = add("rust/empty.png", side=200)
    for letter in "uvwxyz":
        scene = backdrop.copy()
        scene.paste(add(f"spot/{letter}.png", side=side), (corner, corner))
        add(f"spot/{letter}.png", scene)
    add("spot/again.jpg", scene.resize((150, 150)))
    photos = audited()
    assert photos["spot/again.jpg"].copy_group == photos["spot/z.png"].copy_group
    assert len({photo.group for photo in photos.values()}) == len(photos) - 1
    assert not any(photo.conflict for photo in photos.values())
    assert not any(seen_before([photos["spot/u.png"]], marks_of([photos["spot/v.png"]])))


@pytest.mark.parametrize("declared", [False, True])
def test_a_marked_copy_is_one_unless_its_leaf_is_declared_another(add, audited, tmp_path, declared):
    marked = add("rust/clean.png", side=200).copy()
    ImageDraw.Draw(marked).rectangle((20, 160, 40, 175), "silver")
    add("rust/marked.png", marked)
    rows = "file,disease,group\nrust/clean,rust,1\nrust/marked,rust,2\nspot/a,spot,3"
    (tmp_path / "labels.csv").write_text(rows)
    photos = audited(file="labels.csv") if declared else audited()
    assert together(photos, "rust/clean.png", "rust/marked.png") != declared


@pytest.mark.parametrize(
    "names",
    [
        ("leaf_jpg.rf.0a1b2c3d4e5f.jpg", "leaf_jpg.rf.99ffe3aa01bc.jpg"),
        ("P_9_JPG.rf.0a1b2c3d4e5f.jpg", "P_9_JPG-rf-0a1b2c3d4e5f_jpg.rf.99ffe3aa01bc.jpg"),
        (
            "38f440f1-c527-4d22-abf0-61bc2effa58b.jpg",
            "38f440f1-c527-4d22-abf0-61bc2effa58b_90deg.jpg",
        ),
    ],
)
def test_augmented_exports_are_copies_by_their_names(add, audited, names):
    for name in (*names, "other_jpg.rf.0a1b2c3d4e5f.jpg"):
        add(f"rust/{name}")
    photos = audited()
    assert len({photos[f"rust/{name}"].copy_group for name in names}) == 1
    assert len({photo.group for photo in photos.values()}) == len(photos) - 1


@pytest.mark.parametrize(
    ("shots", "pattern"),
    [
        ([25] * 10, "IMG_{frame:04}"),
        ([10, 25, 10, 10, 12, 10, 10, 10], "{frame}"),
        ([10, 14] * 10, "DSC{frame:05}"),
        ([25, 10] * 4, "plant{leaf}_{frame}"),
    ],
)
def test_no_leaf_of_many_shots_crosses_the_split(add, inspect, params, shots, pattern):
    rng, shapes, leaf_of = random.Random(0), np.random.default_rng(0), {}
    for leaf, count in enumerate(shots):
        image = Image.fromarray(draw_leaf("blight", shapes)[0].clip(0, 255).astype(np.uint8))
        for _ in range(count):
            path = f"blight/{pattern.format(leaf=leaf, frame=len(leaf_of))}.jpg"
            add(path, shot_again(image.resize((64, 64)), rng))
            leaf_of[path] = leaf
    placed, _ = place_photos(inspect().photos, SplitSettings.read(params))
    own = [photo for photo in placed if photo.path in leaf_of]
    assert len({(leaf_of[photo.path], photo.group) for photo in own}) == len(shots)
    assert {photo.split for photo in own} == {"train", "val", "test"}


def test_held_out_photos_beside_a_cut_are_counted(add, inspect, params):
    for frame in range(120):
        add(f"long/IMG_{frame}.bmp", side=32)
    placed, summary = place_photos(inspect().photos, SplitSettings.read(params))
    part = {int(p.path[9:-4]): p.split for p in placed if p.disease == "long"}
    beside = Counter(
        part[frame]
        for frame in part
        if any(part.get(other) == "train" for other in range(frame - 3, frame + 4))
    )
    assert beside["val"] > 0
    assert summary.with_sibling_in_training == {"val": beside["val"], "test": beside["test"]}


def test_a_leaf_on_a_sheet_is_plain_and_one_in_a_scene_is_not(add, audited):
    rng = np.random.default_rng(0)
    for name in ("white", "black", "royalblue", "peru", "scene"):
        photo, leaf, _ = draw_leaf("rust", rng)
        ground = (
            add("spot/scene.png", side=128)
            if name == "scene"
            else Image.new("RGB", (128, 128), name)
        )
        pixels = np.where(leaf[..., None], photo, ground).clip(0, 255).astype(np.uint8)
        add(f"spot/{name}.png", Image.fromarray(pixels))
    assert {path[5:-4] for path, photo in audited().items() if photo.plain} == {
        *("white", "black", "royalblue", "peru")
    }


def test_a_photo_saved_again_is_seen_before(add, audited):
    add("spot/first.jpg", image := add("spot/first.jpg", side=400), quality=95)
    add("spot/second.webp", image.resize((150, 150)).rotate(90), quality=60)
    photos = audited()
    first, others = photos.pop("spot/first.jpg"), list(photos.values())
    seen = seen_before(others, marks_of([first]))
    assert [p.path for p, known in zip(others, seen, strict=True) if known] == ["spot/second.webp"]
    assert seen_before([first, others[0]], [first.digest]) == [True, False]


def test_a_cut_off_fingerprint_is_taken_again(audited, tmp_path):
    before = audited()
    for file in (tmp_path / "pixels").glob("fingerprints-*/*/*"):
        file.write_bytes(file.read_bytes()[:100])
    assert audited() == before


def test_blank_and_thin_photos_are_no_copies(add, audited):
    for name, colour, size in (
        ("x", "red", (64, 64)),
        ("y", "blue", (64, 64)),
        ("z", 0, (999, 33)),
    ):
        add(f"spot/{name}.png", Image.new("RGB", size, colour))
    photos = audited()
    assert len({photo.group for photo in photos.values()}) == len(photos) == 34


@pytest.mark.parametrize(
    "names",
    [
        ("IMG_3028.jpg", "IMG_3028_3.jpg", "img_3028 copy.png", "IMG_3028 (1).jpg"),
        ("DSC0101.jpg", "DSC0102.jpg", "DSC0105.jpg"),
        (
            "38f440f1-c527-4d22-abf0-61bc2effa58b___RS_HL 77.JPG",
            "50726baf-e64e-4fea-91f5-f5c908aa9737___RS_HL 78_flipLR.JPG",
        ),
        ("IMG_20240131_095958.jpg", "IMG_20240131_100003.jpg"),
    ],
)
def test_names_of_one_shot_or_run_make_a_group_but_no_copies(add, audited, names):
    for name in (*names, "IMG_3040.jpg", "DSC0109.jpg", "IMG_20240131_100500.jpg"):
        add(f"rust/{name}")
    photos = audited()
    assert together(photos, *(f"rust/{name}" for name in names))
    assert len({photo.group for photo in photos.values()}) == len(photos) - len(names) + 1
    assert len({photo.copy_group for photo in photos.values()}) == len(photos)


def test_the_numbers_of_a_renaming_tool_are_no_frames(add, audited):
    for number in range(30):
        add(f"spot/leaf ({number}).bmp", side=32)
    photos = audited()
    assert len({photo.group for photo in photos.values()}) == len(photos)


def test_capture_times_make_a_group_within_a_class(add, audited):
    times = {"rust/one": "10:00:00", "rust/two": "10:00:09", "rust/late": "10:30:00"}
    for name, time in (times | {"spot/other": "10:00:04", "spot/odd": "soon"}).items():
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 {time}"
        add(f"{name}.jpg", exif=exif)
    photos = audited()
    assert together(photos, "rust/one.jpg", "rust/two.jpg")
    assert len({photo.group for photo in photos.values()}) == len(photos) - 1


def test_declared_leaves_overrule_neighbouring_frames(add, audited, tmp_path):
    rows = ["file,disease,group", *(f"rust/{letter},rust," for letter in "abcdefghijklmnopqrst")]
    for number, leaf in ((1, "x"), (2, "y"), (90, "x")):
        add(f"rust/IMG_{number}.jpg")
        rows.append(f"IMG_{number},rust,{leaf}")
    (tmp_path / "labels.csv").write_text("\n".join([*rows, "spot/a,spot,y"]))
    photos = audited(file="labels.csv")
    assert together(photos, "rust/IMG_1.jpg", "rust/IMG_90.jpg")
    assert together(photos, "rust/IMG_2.jpg", "spot/a.jpg")
    assert not together(photos, "rust/IMG_1.jpg", "rust/IMG_2.jpg")


@pytest.mark.parametrize("pattern", ["IMG_{:04}", "plot1_{}"])
def test_a_class_numbered_1_to_500_still_splits_by_the_ratio(add, inspect, params, pattern):
    for number in range(1, 501):
        add(f"long/{pattern.format(number)}.bmp", side=32)
    for number in range(1, 41):
        add(f"short/{pattern.format(number)}.bmp", side=32)
    photos = inspect().photos
    assert len({(p.group, p.disease) for p in photos}) == len({p.group for p in photos}) < 100
    placed, _ = place_photos(photos, SplitSettings.read(params))
    counts = Counter(photo.split for photo in placed if photo.disease == "long")
    for part, share in (("train", 0.7), ("val", 0.2), ("test", 0.1)):
        assert counts[part] / 500 == pytest.approx(share, abs=0.03)


def test_only_new_photos_are_decoded(add, inspect, tmp_path, monkeypatch):
    inspect()
    for letter in "qrstuvwxyz":
        add(f"spot/{letter}.jpg")
    (tmp_path / "photos/rust/a.jpg").rename(tmp_path / "photos/spot/moved.jpg")
    decoded, load_photo = [], store.load_photo
    monkeypatch.setattr(store, "load_photo", lambda *call: decoded.append(1) or load_photo(*call))
    assert len(inspect().photos) == 41
    assert len(decoded) == 10


def test_the_probe_sees_a_backdrop_that_gives_the_class_away(add, inspect):
    assert inspect().probe.by_leaf < 0.75
    for disease, colour in (("rust", (200, 90, 90)), ("spot", (90, 90, 200))):
        for letter in "abcdefghijklmnopqrstuvwxyz":
            pixels = np.array(add(f"{disease}/{letter}.jpg"))
            pixels[:4] = pixels[-4:] = pixels[:, :4] = pixels[:, -4:] = colour
            add(f"{disease}/{letter}.jpg", Image.fromarray(pixels))
    probe = inspect().probe
    assert (probe.chance, probe.by_leaf) == (0.5, 1)
