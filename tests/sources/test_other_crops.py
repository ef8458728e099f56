from collections import Counter

import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.records import PhotoFile, read_table
from pipeline import fetch
from tests.pipeline.project import draw_classes
from tests.sources.test_fetch import OFF, write

QUIET = {"composite": OFF, "recipes": {"fast": {"pretrained": False}}}


def others(workspace):
    return read_table(workspace.data / "other-crops.jsonl", PhotoFile)


def test_a_built_in_crop_brings_the_other_crops_of_its_downloads(params, workspace):
    mirror = workspace.root / "m"
    lab = {"Tomato___healthy": 3, "Grape___healthy": 200, "Peach___healthy": 70}
    write(mirror, *(f"plantvillage/raw/color/{c}/{n}.jpg" for c in lab for n in range(lab[c])))
    field = ("train/Tomato leaf/a", "train/Peach leaf/a", "train/Peach leaf/b", "test/Peach leaf/a")
    write(mirror, *(f"plantdoc/{name}.jpg" for name in field))
    (mirror / f"plantdoc/{field[2]}.jpg").write_bytes(
        (mirror / f"plantdoc/{field[0]}.jpg").read_bytes()
    )
    fetch.run(params(dataset="tomato", mirror="m", **QUIET), workspace)
    folders = Counter(photo.path.split("/")[-2] for photo in others(workspace))
    assert folders == {"Grape___healthy": 60, "Peach___healthy": 60, "Peach leaf": 1}

    fetch.run(params(dataset="plantvillage", mirror="m", **QUIET), workspace)
    assert not others(workspace)


def test_a_users_folder_is_read_or_refused_with_the_cause(params, workspace):
    def run(folder, **changes):
        own = {"dataset": "own", "photos": "photos", "other_crops": folder}
        fetch.run(params(**own | QUIET | changes), workspace)

    draw_classes(workspace.root / "photos", ["rust", "healthy"])
    write(workspace.root / "杂草", "Thumbs.db", "notes.txt", "few/a.JPG")
    write(workspace.root / "杂草", *(f"{n}.jpg" for n in range(20)))
    run("杂草")
    assert len(others(workspace)) == 21
    for folder, cause in [
        ("nowhere", "no folder"),
        ("杂草/few", "holds 1 photos, and needs 20"),
        ("photos/rust", "also among your own"),
    ]:
        with pytest.raises(LeaflabError, match=cause):
            run(folder)
    with pytest.raises(LeaflabError, match="-S other_crops=null"):
        run("杂草", dataset="demo", photos=None)
