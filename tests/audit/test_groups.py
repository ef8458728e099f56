import random
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from benchmarks.altered_copies import ALTERATIONS
from leaflab.core import store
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


def test_a_fixed_camera_and_backdrop_make_no_copies(add, audited):
    backdrop = add("rust/empty.png", side=200)
    for letter in "uvwxyz":
        scene = backdrop.copy()
        scene.paste(add(f"spot/{letter}.png", side=60), (70, 70))
        add(f"spot/{letter}.png", scene)
    photos = audited()
    assert len({photo.copy_group for photo in photos.values()}) == len(photos)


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
        ("P_9_jpg.rf.0a1b2c3d4e5f.jpg", "P_9_jpg.rf.99ffe3aa01bc.jpg"),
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
