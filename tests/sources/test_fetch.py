import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.records import Dataset, Labels, ListedPhoto, read_table
from leaflab.core.workspace import Workspace
from leaflab.sources.plantvillage import read_plantvillage
from leaflab.sources.remote import Locator
from pipeline import fetch

PROJECT = Path(__file__).parents[2]
SHARED = PROJECT.parent / "shared/data"
OFF = {"backgrounds": 0}


def listed(workspace):
    return read_table(workspace.data / "listing.jsonl", ListedPhoto)


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name, "utf-8")


def test_the_demo_is_synthetic_graded_and_the_same_in_every_project(params, tmp_path):
    outputs = []
    for root in (tmp_path / "a", tmp_path / "b"):
        workspace = Workspace(root, root / "data")
        fetch.run(params(composite={"backgrounds": 2}), workspace)
        outputs.append({f.name: f.read_bytes() for f in workspace.data.glob("*.*")})
        del outputs[-1]["locations.json"]
    assert outputs[0] == outputs[1]
    assert outputs[0]["backgrounds.jsonl"].strip() and not outputs[0]["mask-weights.jsonl"].strip()
    photos = listed(workspace)
    assert Dataset.load(workspace.data / "dataset.json").synthetic
    assert list(Counter(photo.disease for photo in photos).values()) == [60] * 5
    assert {photo.severity for photo in photos} == {0, 1, 2, 3}
    assert all((photo.severity == 0) == (photo.disease == "healthy") for photo in photos)


@pytest.mark.parametrize(
    ("photo", "frame", "leaf"),
    [
        ("Apple___Black_rot/x___JR_FrgE.S 2.JPG", "jr_frge.s 2", "Apple_Frogeye Spot:::7.0"),
        ("Tomato___Target_Spot/x___Com.G_TgS_FL 9.JPG", "com.g_fl 9", "Tomato___Target_Spot:::1.0"),
        ("Tomato___healthy/x___RS_HL 5 Copy.JPG", "rs_hl 5", "Tomato___healthy:::3.0"),
    ],
)
def test_the_leaf_map_is_found_under_its_own_spellings(workspace, photo, frame, leaf):
    root = workspace.root / "plantvillage"
    write(root, f"raw/color/{photo}", file := "leaf_grouping/leaf-map.json")
    (root / file).write_text(json.dumps({frame: ["Soybean___healthy:::9.0", leaf]}))
    assert read_plantvillage(Locator(workspace, workspace.root)).photos[0].leaf == leaf


def test_a_crop_gets_its_own_classes_field_photos_and_leaves(params, workspace):
    write(
        workspace.root / "m/plantvillage/raw/color",
        "Tomato___Early_blight/x___RS_Erly.B 7544 copy 2.JPG",
        "Tomato___healthy/y___RS_HL 1.jpg",
        "Tomato___healthy/notes.txt",
        "Grape___healthy/z___RS_HL 1.jpg",
    )
    leaf_map = {
        "rs_erly.b 7544": ["Potato___Early_blight:::3.0", "Tomato___Early_blight:::76.0"],
        "rs_hl 1": ["Grape___healthy:::1.0"],
    }
    write(workspace.root, file := "m/plantvillage/leaf_grouping/leaf-map.json")
    (workspace.root / file).write_text(json.dumps(leaf_map))
    settings = params(dataset="tomato", mirror="m", composite=OFF)
    fetch.run(settings, workspace)
    assert [photo.leaf for photo in listed(workspace)] == ["Tomato___Early_blight:::76.0", None]

    names = [
        "train/Tomato leaf/1.jpg",
        "test/Tomato Early blight leaf/2.jpg",
        "test/grape leaf/3.jpg",
    ]
    write(workspace.root / "m/plantdoc", *names)
    fetch.run(settings, workspace)
    assert [(p.disease, p.given_split) for p in listed(workspace) if p.field] == [
        ("Tomato___Early_blight", "test"),
        ("Tomato___healthy", "train"),
    ]
    assert Labels.load(workspace.data / "labels.json").healthy == ("Tomato___healthy",)


@pytest.mark.skipif(not SHARED.exists(), reason="needs real photos")
@pytest.mark.parametrize(
    ("dataset", "split_file", "field"),
    [
        ("tomato", "plantvillage/tomato-benchmark-split.csv", 731),
        ("coffee", "bracol/authors-split.csv", 0),
    ],
)
def test_paths_are_those_of_the_published_splits(params, workspace, dataset, split_file, field):
    fetch.run(params(dataset=dataset, mirror=str(SHARED)), workspace)
    rows = csv.DictReader((SHARED / split_file).read_text().splitlines())
    assert {p.path for p in listed(workspace) if not p.field} == {row["path"] for row in rows}
    assert sum(photo.field for photo in listed(workspace)) == field


@pytest.fixture
def own(params, workspace):
    for number, name in enumerate(["rust/a.png", "spot/b.png"]):
        (file := workspace.root / "my leaves" / name).parent.mkdir(parents=True)
        Image.new("RGB", (40, 40), (number, 0, 0)).save(file)
    return lambda **changes: params(dataset="own", photos="my leaves", **changes)


@pytest.mark.parametrize(("name", "expected"), [(None, "my leaves"), ("trial", "trial")])
def test_own_photos_are_named_after_their_folder(own, workspace, name, expected):
    fetch.run(own(name=name, composite=OFF), workspace)
    assert Dataset.load(workspace.data / "dataset.json") == Dataset(name=expected)


def test_offline_own_photos_are_told_the_ways_on(own, workspace, monkeypatch):
    with pytest.raises(LeaflabError, match=r"download backgrounds.*mirror=.*backgrounds=0"):
        fetch.run(own(), workspace)
    write(workspace.root, "soil/a.jpg", "mine.pth")
    with pytest.raises(LeaflabError, match=r"download u2net.*mirror=.*U2NETP_PATH.*backgrounds=0"):
        fetch.run(own(composite={"folder": "soil"}), workspace)
    monkeypatch.setenv("U2NETP_PATH", "mine.pth")
    fetch.run(own(composite={"folder": "soil"}), workspace)
    assert "u2netp" in (workspace.data / "mask-weights.jsonl").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dataset": "tomatoe"}, "unknown dataset 'tomatoe'; choose from: demo, own, tomato"),
        ({"datset": "tomato"}, "unknown setting 'datset'; choose from: .*dataset"),
        ({"model": "resnet"}, "unknown model 'resnet'; choose from: .*mobilenetv3_large"),
        ({"composite": {"background": 1}}, "composite: unknown setting.*backgrounds"),
        ({"segment": {"network": "u2"}}, "segment.network.*'u2netp' or 'u2net'"),
        ({"split": {"file": "gone.csv"}}, "split.file: .*gone.csv cannot be read"),
        ({"dataset": "own"}, "needs photos"),
        ({"photos": "old", "labels": {"file": "old.csv"}}, "takes no photos, labels.file"),
        ({"dataset": "grape", "name": "old"}, "takes no name"),
        ({"labels": {"columns": {"group": "plant"}}}, "-S labels.columns.group=null"),
        ({"dataset": "grape", "mirror": "gone"}, "mirror: there is no folder"),
        ({"dataset": "grape", "mirror": "."}, "the mirror lacks .*plantvillage"),
        ({"composite": {"folder": "gone"}}, "composite.folder: there is no folder"),
    ],
)
def test_a_slip_gets_one_line_and_writes_nothing(params, workspace, changes, message):
    with pytest.raises(LeaflabError, match=message) as error:
        fetch.run(params(**changes), workspace)
    assert "\n" not in str(error.value) and not (workspace.data / "listing.jsonl").exists()


def test_fetch_imports_nothing_slow():
    code = "import sys, pipeline.fetch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT, text=True).split()
    assert not {"torch", "pandas", "requests", "cv2", "openpyxl", "sklearn"} & set(loaded)
