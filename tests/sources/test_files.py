import os
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, walk_files
from leaflab.core.records import PhotoFile
from leaflab.core.store import PhotoStore
from leaflab.sources.archives import building, unpacked, unzip
from leaflab.sources.listing import digest_files

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and change times")


def write(folder, *names, age=0):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name, "utf-8")
        if age:
            os.utime(folder / name, (age, age))


def test_the_walk_passes_over_junk(tmp_path):
    write(
        tmp_path, "b/叶 1,2.jpg", "a.jpg", ".DS_Store", "__MACOSX/a.jpg", "b/._a.jpg", "Thumbs.db"
    )
    assert walk_files(tmp_path) == ["a.jpg", "b/叶 1,2.jpg"]


@posix_only
def test_the_walk_follows_links_but_not_in_circles(tmp_path):
    write(tmp_path, "photos/rust/a.jpg", "elsewhere/b.jpg")
    photos = tmp_path / "photos"
    (photos / "rust/up").symlink_to(photos)
    (photos / "rust/far_up").symlink_to(tmp_path)
    (photos / "spot").symlink_to(tmp_path / "elsewhere")
    (photos / "self.jpg").symlink_to(photos / "self.jpg")
    assert walk_files(photos) == ["rust/a.jpg", "self.jpg", "spot/b.jpg"]


def test_only_new_files_are_read_and_missing_ones_are_listed(tmp_path, workspace, monkeypatch):
    write(tmp_path, "a", "b", age=1000)
    digest_files(tmp_path, ["a"], workspace)
    read, original = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path.name) or original(path))
    digests, left_out = digest_files(tmp_path, ["a", "b", "gone", "\udcff"], workspace)
    assert digests == {"a": digest_of(b"a"), "b": digest_of(b"b")}
    assert "b" in read and "a" not in read
    assert [file.path for file in left_out] == ["gone", "?"]


@posix_only
def test_a_replaced_file_of_the_same_size_and_date_gets_a_new_digest(tmp_path, workspace):
    write(tmp_path, "a", "b", age=1000)
    digest_files(tmp_path, ["a"], workspace)
    (tmp_path / "b").replace(tmp_path / "a")
    assert digest_files(tmp_path, ["a"], workspace)[0] == {"a": digest_of(b"b")}


def test_a_zip_is_unpacked_again_only_when_its_content_changes(tmp_path, workspace, zipped):
    archive = tmp_path / "photos.zip"
    archive.write_bytes(zipped({"锈病/a.jpg": "1", "spot\\b.jpg": "2", "__MACOSX/x": "", "c/": ""}))
    folder = unpacked(archive, workspace)
    assert walk_files(folder) == ["spot/b.jpg", "锈病/a.jpg"]
    assert unpacked(archive, workspace) == folder
    archive.write_bytes(zipped({"锈病/a.jpg": "9", "spot\\b.jpg": "2"}))
    assert (unpacked(archive, workspace) / "锈病/a.jpg").read_text() == "9"


@pytest.mark.parametrize("name", ["../out.jpg", "a/../../out.jpg", "/out.jpg", "..\\out", "C:/out"])
def test_a_zip_stays_in_its_folder(tmp_path, workspace, zipped, name):
    (tmp_path / "p.zip").write_bytes(zipped({"a.jpg": "1", name: "2"}))
    with pytest.raises(LeaflabError, match="outside its folder"):
        unpacked(tmp_path / "p.zip", workspace)
    assert walk_files(tmp_path) == ["p.zip"] and not list(workspace.cache.rglob("*.jpg"))


def test_a_link_in_a_zip_becomes_a_plain_file(tmp_path, workspace, zipped):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    (tmp_path / "p.zip").write_bytes(zipped({link: ".."}))
    assert (unpacked(tmp_path / "p.zip", workspace) / "link").read_text() == ".."


def test_names_that_windows_refuses_or_confuses_lose_no_file(tmp_path, zipped):
    names = ["a.jpg?w=1&h=2.jpg", "Leaf.jpg", "leaf.jpg", "leaf.JPG", "aux.jpg", "dot./x.jpg"]
    (tmp_path / "p.zip").write_bytes(zipped({name: name for name in names}))
    (out := tmp_path / "out").mkdir()
    unzip(tmp_path / "p.zip", out)
    assert {path: (out / path).read_text() for path in walk_files(out)} == {
        "a.jpg_w=1&h=2.jpg": "a.jpg?w=1&h=2.jpg",
        "Leaf.jpg": "Leaf.jpg",
        "leaf~2.JPG": "leaf.JPG",
        "leaf~3.jpg": "leaf.jpg",
        "_aux.jpg": "aux.jpg",
        "dot/x.jpg": "dot./x.jpg",
    }


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[:-30], "cut off"),
        (lambda content: content.replace(b"second", b"sEcond"), "damaged"),
        (lambda content: content.replace(b"NAME", "锈病".encode("gbk")), "not UTF-8"),
    ],
)
def test_a_broken_zip_leaves_nothing(tmp_path, workspace, zipped, spoil, cause):
    (tmp_path / "p.zip").write_bytes(spoil(zipped({"A.jpg": "first", "NAME.jpg": "second"})))
    with pytest.raises(LeaflabError, match=cause):
        unpacked(tmp_path / "p.zip", workspace)
    assert not list(workspace.cache.rglob("*.jpg"))


def test_what_a_killed_build_left_is_not_kept(tmp_path):
    write(tmp_path, ".partial-whole/stale")
    with building(tmp_path / "whole") as scratch:
        write(scratch, "fresh")
    assert walk_files(tmp_path / "whole") == ["fresh"]


def test_long_names_are_cut_to_fit_windows_and_stay_apart(tmp_path, zipped):
    names = [f"train/Tomato leaf/{'very long ' * 20}{end}.jpg" for end in "ab"]
    (tmp_path / "p.zip").write_bytes(zipped({name: name for name in names}))
    (out := tmp_path / "out").mkdir()
    unzip(tmp_path / "p.zip", out)
    assert sorted((out / path).read_text() for path in walk_files(out)) == names
    assert all(len(path) == 130 and path.endswith(".jpg") for path in walk_files(out))


@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_every_cache_file_that_is_cut_off_is_made_again(tmp_path, workspace, zipped, kept):
    Image.new("RGB", (9, 9), (1, 2, 3)).save(tmp_path / "a.png")
    os.utime(tmp_path / "a.png", (1000, 1000))
    (tmp_path / "p.zip").write_bytes(zipped({"b.jpg": "a leaf"}))

    def read():
        digest = digest_files(tmp_path, ["a.png"], workspace)[0]["a.png"]
        store = PhotoStore.open(workspace, 9, {"own": tmp_path})
        pixels = store.pixels(PhotoFile(source="own", path="a.png", digest=digest))
        return (
            digest,
            pixels.tolist(),
            (unpacked(tmp_path / "p.zip", workspace) / "b.jpg").read_text(),
        )

    whole = read()
    files = [file for file in workspace.cache.rglob("*") if file.is_file()]
    assert {".json", ".npy", ".jpg", ".sizes"} <= {file.suffix for file in files}
    for file in files:
        os.truncate(file, int(file.stat().st_size * kept))
        assert read() == whole
