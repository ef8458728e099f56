import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.own_layouts import CONVERSIONS, LAYOUTS, matching_photos
from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.core.workspace import Workspace
from leaflab.sources.own import find_photos, read_own, read_photos
from leaflab.sources.stage import LabelSettings

CHILLI = Path(__file__).parents[3] / "shared/data/chilli"


@pytest.fixture(scope="module", params=["drawn", "chilli"])
def sources(request, tmp_path_factory):
    if request.param == "chilli":
        if not CHILLI.is_dir():
            pytest.skip("needs the chilli photos")
        return sorted(CHILLI.glob("*/*"))[::100]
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


def test_spellings_of_one_class_are_one_class(read):
    listing = read(
        ["train/Healthy/1.jpg", "train/Healthy/2.jpg", "Valid/healthy/3.jpg", "test/NA/4.jpg"]
    )
    assert listing.labels.classes == ("Healthy", "NA")
    assert listing.labels.healthy == ("Healthy",)
    assert [photo.given_split for photo in listing.photos] == ["val", "test", "train", "train"]
    assert "Reading the class 'healthy' as 'Healthy'" in listing.summary()


def test_parts_may_lie_inside_the_classes(read):
    listing = read(["a/train/1.jpg", "a/test/2.jpg", "b/train/3.jpg"])
    found = [(photo.disease, photo.given_split) for photo in listing.photos]
    assert found == [("a", "test"), ("a", "train"), ("b", "train")]


def test_folders_beside_ready_made_parts_are_no_classes(read):
    listing = read(["train/a/1.jpg", "train/b/2.jpg", "test/test/3.jpg", "extra/4.jpg"])
    assert listing.labels.classes == ("a", "b")
    assert {file.path for file in listing.left_out} == {"test/test/3.jpg", "extra/4.jpg"}


def spread(*folders):
    return [f"{folder}/{number}.jpg" for number, folder in enumerate(folders)]


@pytest.mark.parametrize(
    ("folders", "diseases"),
    [
        ("train_images/a train_images/b test_images", "a b -"),
        ("TrainData/a Validation-Set/b test2017/a", "a b a"),
        ("a_train a_test b_train b_test", "a a b b"),
        ("leaves_train/a leaves_train/b leaves_test/a", "a b a"),
        ("x/x/train/a x/x/valid/b test/test", "a b -"),
        ("Train/Train/a Test/Test/b", "a b"),
        ("train/village/a val/village/b", "a b"),
        ("train/images/a train/images/b", "a b"),
        ("my_download/tomato/a my_download/tomato/b", "a b"),
        ("village/0 village/1", "0 1"),
        ("a/a b/images b/DCIM/100CANON", "a b b"),
        ("a/day1 a/2024 b/2024-05-01 b", "a a b b"),
        ("2023/a 2024/b", "a b"),
        ("a b unlabelled to_label/monday new_photos no_label 2024-05-01", "a b - - - - -"),
        ("color/a color/b grayscale/a segmented/b", "a b - -"),
        ("Original_Dataset/a Original_Dataset/b Augmented_Dataset/a", "a b -"),
        ("segmented/a segmented/b", "a b"),
        ("a/images a/masks b b/thumbnails", "a - b -"),
        ("a b results results/charts heat-maps", "a b - - -"),
        ("a b other unknown leaf", "a b other unknown leaf"),
        ("healthy healthy. Healthy_ healthy_(1) healthy_copy b", "healthy " * 5 + "b"),
        (
            "leaf_spot leaf_spot leaf-spot LeafSpot 1.5 15 A A- A+",
            "leaf_spot " * 4 + "1.5 15 A A- A+",
        ),
    ],
)
def test_only_labels_become_classes(read, folders, diseases):
    files = spread(*folders.split())
    found = {photo.path: photo.disease for photo in read(files).photos}
    assert [found.get(file, "-") for file in files] == diseases.split()


def test_the_summary_names_the_layout_the_classes_and_what_is_left_out(read):
    listing = read(spread("village/train/a", "village/train/a", "village/test/b", "extra"))
    assert listing.summary().splitlines() == [
        "Labels from the folders, read as village/<disease>/, divided into test, train.",
        *("3 photos in 2 classes:", "  2  a", "  1  b", "Left out: 1 in extra/."),
    ]


def test_a_lone_train_folder_must_give_the_test_photos_too(read):
    photos = read(spread("train_images/a", "train_images/b", "test_images")).photos
    assert [photo.given_split for photo in photos] == [None, None]


def test_what_leaflab_wrote_is_no_class(read):
    own = ["a/IMG_1.jpg", "b/IMG_2.jpg", "b/IMG_2-20240501.jpg"]
    heat = ["looks/IMG_1-0a1b2c3d.jpg", "shown/.heat-maps", "shown/other-0a1b2c3d.jpg"]
    project = ["p/dvc.yaml", "p/results/composites.jpg", "p/mlruns/1/x/composites.jpg"]
    others = ["scored/report.html", "scored/metrics.json", "scored/1.png"]
    others += ["phone/manifest.json", "phone/index.html", "phone/icon.png"]
    others += ["env/pyvenv.cfg", "env/lib/cat.png"]
    listing = read(own + heat + project + others)
    assert [photo.path for photo in listing.photos] == sorted(own)
    assert listing.labels.classes == ("a", "b") and not listing.unlabelled


@pytest.mark.parametrize(
    ("folders", "choice"),
    [
        ("Apple/scab Apple/rust Pear/scab", "crop/disease"),
        ("north/scab south/rust", "site/disease"),
        ("healthy diseased/rust diseased/scab", "any/disease"),
        ("control/1 control/2 rust/1 rust/2", "disease/severity"),
        ("healthy/1 rust/1 rust/2", "disease/group"),
        ("a/closeups a b", "disease/any"),
    ],
)
def test_an_ambiguous_layout_stops_with_the_choices(read, folders, choice):
    with pytest.raises(LeaflabError, match=f"Set labels.folders to .*{choice}"):
        read(spread(*folders.split()))


@pytest.mark.parametrize(
    ("levels", "folders", "field", "expected"),
    [
        (
            "crop/disease",
            "Fig/rust Pea/rust Pea/Pea_spot",
            "disease",
            "Fig___rust Pea___rust Pea_spot",
        ),
        ("crop/disease", "all/Fig/rust all/Fig/scab", "disease", "Fig___rust Fig___scab"),
        ("any/disease", "healthy sick/rust", "disease", "healthy rust"),
        ("site/disease", "2023/a 2024/b", "site", "2023 2024"),
        ("disease/severity", "a/0 a/1 b/1", "severity", "0 1 1"),
        ("disease/group", "a/1 a/2 b/1", "leaf", "a/1 a/2 b/1"),
        ("disease/any", "a/closeups b", "disease", "a b"),
        ("disease", "day1 day7", "disease", "day1 day7"),
        (None, "healthy/1 healthy/2 rust/1", "leaf", "healthy/1 healthy/2 rust/1"),
        (None, "healthy/1 healthy/2 rust/1", "severity", "None None None"),
        (None, "a/day1/plant_1 a/day2/plant_1 b/plant_1", "leaf", "a/plant_1 a/plant_1 b/plant_1"),
        (None, "control/0 rust/1 rust/2", "severity", "0 1 2"),
        (None, "tree1/a tree1/b", "disease", "a b"),
        (None, "a/grade_1 b/grade_2", "severity", "0 1"),
    ],
)
def test_each_level_has_its_meaning(read, levels, folders, field, expected):
    files = spread(*folders.split())
    photos = {photo.path: photo for photo in read(files, folders=levels).photos}
    assert [str(getattr(photos[file], field)) for file in files] == expected.split()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("start", ["", "village/train/"])
def test_a_folder_without_usable_photos_is_a_class_with_none(write, tmp_path, start, zipped):
    files = ["a/1.jpg", "a/1.CR2", "a/spare/", "b/2.jpg", "empty/", "nef/3.NEF", "nef/3.xmp"]
    photos = write([start + file for file in [*files, "notes/read.md", "New folder/"]])
    if zipped:
        photos = Path(shutil.make_archive(str(photos), "zip", photos))
    listing = read_own(photos, LabelSettings(), Workspace(tmp_path))
    assert listing.labels.classes == ("a", "b", "empty", "nef")
    assert len(listing.photos) == 2
    assert any("export them as JPEG" in file.reason for file in listing.left_out)


def test_scoring_and_review_take_one_class_or_none(write, tmp_path):
    workspace = Workspace(tmp_path)
    listing = read_photos(write(["rust/1.jpg", "2.jpg"]), LabelSettings(), workspace)
    assert listing.labels.classes == ("rust",)
    assert [photo.path for photo in listing.unlabelled] == ["2.jpg"]
    assert len(find_photos(write(["Fig/scab/3.jpg", "masks/2.png"]), workspace).unlabelled) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["rust/1.jpg", "rust/2.jpg"], "only one class, 'rust'"),
        (["rust/grade 1/1.jpg", "rust/grade 2/2.jpg"], "only one class, 'rust'"),
        (["1.jpg", "2.jpg"], "not in a class folder"),
        (["day1/1.jpg", "day7/2.jpg"], "set labels.folders to disease"),
        (["notes.txt", "a/1.CR2"], r"holds no JPEG.*only \.cr2, \.txt files"),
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


def test_a_folder_of_lesion_masks_inside_the_photos_is_no_class(read):
    assert read(spread("a", "b", "drawn"), masks="photos/drawn").labels.classes == ("a", "b")


def test_any_tree_accounts_for_every_photo_or_says_why_not(write, tmp_path):
    rng = random.Random(0)
    names = "healthy rust Fig train test_images 0 1 2 mild plant_1 day1 images masks unlabelled _ ²"
    patterns = [None, None, None, "disease", "crop/disease", "group/disease/severity"]
    for number in range(200):
        folders = [
            "/".join([".", *rng.choices(names.split(), k=rng.randrange(4))]) for _ in "abcde"
        ]
        photos = write([*spread(*folders[: rng.randint(1, 4)]), folders[4] + "/"], str(number))
        try:
            listing = read_photos(
                photos, LabelSettings(folders=rng.choice(patterns)), Workspace(tmp_path)
            )
        except LeaflabError as refusal:
            assert "labels." in str(refusal)
            continue
        listed = sorted(file.path for file in (*listing.photos, *listing.left_out))
        assert listed == walk_files(photos)
        assert all(listing.labels.classes)
        assert {photo.disease for photo in listing.photos} <= set(listing.labels.classes)
