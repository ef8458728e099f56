from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.own_layouts import CONVERSIONS, LAYOUTS, matching_photos
from leaflab.core.errors import LeaflabError

CHILLI = Path(__file__).parents[3] / "shared/data/chilli"


@pytest.fixture(scope="module", params=["drawn", "chilli"])
def sources(request, tmp_path_factory):
    if request.param == "chilli":
        if not CHILLI.is_dir():
            pytest.skip("needs the chilli photos")
        return sorted(CHILLI.glob("*/*"))[::130]
    folder, rng = tmp_path_factory.mktemp("drawn"), np.random.default_rng(0)
    for disease in ("healthy", "锈病, late"):
        (folder / disease).mkdir()
        for number in range(3):
            colours = Image.fromarray(rng.integers(60, 160, (2, 3, 3), np.uint8))
            colours.resize((96, 64)).save(folder / disease / f"{number}.jpg")
    return sorted(folder.glob("*/*"))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table(sources, layout, zipped, tmp_path):
    assert matching_photos(sources, LAYOUTS[layout], zipped, tmp_path) == len(sources)


@pytest.mark.parametrize("kind", CONVERSIONS)
def test_every_format_gives_the_same_table(sources, kind, tmp_path):
    assert matching_photos(sources, CONVERSIONS[kind], False, tmp_path) == len(sources)


def test_junk_is_passed_over_and_other_files_are_listed(read):
    junk = [".DS_Store", "__MACOSX/a/._1.jpg", "a/Thumbs.db", "a/._1.jpg"]
    listing = read(["a/1.JpG", "b/1.png", "loose.jpg", "a/raw.CR2", *junk])
    assert [photo.path for photo in listing.photos] == ["a/1.JpG", "b/1.png"]
    assert {file.path for file in listing.left_out} == {"loose.jpg", "a/raw.CR2"}


def test_spellings_of_one_class_are_one_class(read, capsys):
    listing = read(
        ["train/Healthy/1.jpg", "train/Healthy/2.jpg", "Valid/healthy/3.jpg", "test/NA/4.jpg"]
    )
    assert listing.labels.classes == ("Healthy", "NA")
    assert listing.labels.healthy == ("Healthy",)
    assert [photo.given_split for photo in listing.photos] == ["val", "test", "train", "train"]
    assert "reading the class 'healthy' as 'Healthy'" in capsys.readouterr().out


def test_parts_may_lie_inside_the_classes(read):
    listing = read(["a/train/1.jpg", "a/test/2.jpg", "b/train/3.jpg"])
    found = [(photo.disease, photo.given_split) for photo in listing.photos]
    assert found == [("a", "test"), ("a", "train"), ("b", "train")]


def test_folders_beside_ready_made_parts_are_no_classes(read):
    listing = read(["train/a/1.jpg", "train/b/2.jpg", "test/test/3.jpg", "extra/4.jpg"])
    assert listing.labels.classes == ("a", "b")
    assert {file.path for file in listing.left_out} == {"test/test/3.jpg", "extra/4.jpg"}


def test_other_folders_inside_a_class_are_not_severity(read, capsys):
    listing = read(["a/day1/1.jpg", "a/2024/1.jpg", "b/1.jpg"])
    assert len(listing.photos) == 3
    assert listing.labels.severity is None
    assert "not read as severity" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["rust/1.jpg", "rust/2.jpg"], "only one class, 'rust'"),
        (["rust/low/1.jpg", "rust/high/2.jpg"], "only one class, 'rust'"),
        (["1.jpg", "2.jpg"], "not in a class folder"),
        (["notes.txt"], "holds no JPEG"),
        ([], "does not exist"),
        (["a/low/1.jpg", "b/high/2.jpg"], "labels.severity.order"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(read, files, message):
    with pytest.raises(LeaflabError, match=message):
        read(files)


def test_healthy_classes(read):
    files = [f"{name}/1.jpg" for name in ("Tomato___healthy", "unhealthy", "not healthy", "ok")]
    assert read(files).labels.healthy == ("Tomato___healthy",)
    assert read(files, healthy="OK").labels.healthy == ("ok",)
    with pytest.raises(LeaflabError, match="choose from: Tomato"):
        read(files, healthy=["fine"])
