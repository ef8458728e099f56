import hashlib
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from ruamel.yaml import YAML

from leaflab.cli import main
from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.masks import weights as u2net_weights
from leaflab.sources import backgrounds, bracol, catalogue
from leaflab.sources.remote import Download, Locator, Source
from pipeline import fetch


@pytest.fixture
def archive(zipped):
    return zipped({"top/train/a.jpg": "leaf" * 99, "top/code.py": "unused"})


@pytest.fixture
def source(server):
    return Source("leaves", [Download(f"{server.url}/leaves.zip")], holds=["train"])


def saved_weights():
    import torch

    torch.save({"weight": torch.ones(500)}, content := io.BytesIO())
    return content.getvalue()


def test_experiments_at_once_share_one_download(server, source, archive, workspace):
    server.replies["/leaves.zip"] = [archive]
    with ThreadPoolExecutor(4) as threads:
        (folder,) = set(threads.map(Locator(workspace, None).folder, [source] * 4))
    assert walk_files(folder) == ["train/a.jpg"]
    assert server.asked == ["/leaves.zip"]
    assert [file.name for file in workspace.cache.rglob("*") if file.suffix != ".lock"] == [
        *("downloads", folder.name, "train", "a.jpg")
    ]


def test_a_failed_transfer_is_retried(server, source, archive, workspace):
    server.replies["/leaves.zip"] = [503, (archive[:50], len(archive)), archive]
    assert walk_files(Locator(workspace, None).folder(source)) == ["train/a.jpg"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda archive: 404,
        lambda archive: (archive[:-30], len(archive)),
        lambda archive: (archive[:-30], None),
        lambda archive: b"<html>Sign in to this network</html>",
        lambda archive: archive.replace(b"leafleaf", b"leafloaf"),
        lambda archive: archive.replace(b"train", b"other"),
    ],
)
def test_a_broken_download_never_passes_for_a_whole_one(server, source, archive, workspace, spoil):
    locator = Locator(workspace, None)
    server.replies["/leaves.zip"] = [spoil(archive)]
    with pytest.raises(LeaflabError, match="cannot download leaves"):
        locator.folder(source)
    server.replies["/leaves.zip"] = [archive]
    assert (locator.folder(source) / "train/a.jpg").read_text() == "leaf" * 99


def test_checksums_are_held_to_and_finished_files_are_not_fetched_again(server, workspace):
    files = [Download(f"{server.url}/{n}", n, hashlib.sha256(n.encode()).hexdigest()) for n in "ab"]
    server.replies.update({"/a": [b"a"], "/b": [b"wrong"] * 3 + [b"b"]})
    with pytest.raises(LeaflabError, match="damaged"):
        Locator(workspace, None).folder(Source("scenes", files))
    assert walk_files(Locator(workspace, None).folder(Source("scenes", files))) == ["a", "b"]
    assert server.asked.count("/a") == 1


def test_weights_in_parts_are_joined_and_must_load(server, workspace, monkeypatch):
    monkeypatch.setattr(u2net_weights, "_ADDRESS", server.url)
    content = saved_weights()
    for number, part in enumerate("abcd"):
        server.replies[f"/u2a{part}"] = [
            content[number * 900 : (number + 1) * 900 if number < 3 else None]
        ]
    server.replies["/u2ad"].insert(0, b"")
    with pytest.raises(LeaflabError, match=r"u2net\.pth is cut off.*U2NET_PATH"):
        u2net_weights.weights_file("u2net", Locator(workspace, None))
    assert u2net_weights.weights_file("u2net", Locator(workspace, None)).read_bytes() == content


def test_offline_the_message_says_what_to_get_and_where_to_put_it(params, workspace):
    with pytest.raises(LeaflabError) as error:
        fetch.run(params(dataset="coffee"), workspace)
    for hint in (bracol.SOURCE.downloads[0].url, "no connection", "FOLDER/bracol/", "mirror="):
        assert hint in str(error.value)
    assert not workspace.data.exists()


def test_a_gathered_folder_serves_as_a_mirror(server, zipped, params, workspace, monkeypatch):
    table = "id,predominant_stress,severity\n1,2,3\n"
    files = {"dataset.csv": table, "leaf/1.jpg": "leaf"}
    archive = zipped({f"top/classification/dataset/{name}": files[name] for name in files})
    server.replies.update({"/b": [archive], "/soil": [b"soil"], "/u2netp.pth": [saved_weights()]})
    coffee = replace(bracol.SOURCE, downloads=[Download(f"{server.url}/b")])
    entry = replace(catalogue.DATASETS["coffee"], sources=[coffee])
    monkeypatch.setitem(catalogue.DATASETS, "coffee", entry)
    scenes = Source("backgrounds", [Download(f"{server.url}/soil", "soil.jpg")])
    monkeypatch.setattr(backgrounds, "SOURCE", scenes)
    monkeypatch.setattr(u2net_weights, "_ADDRESS", server.url)
    gathered = []
    monkeypatch.setattr("leaflab.commands.gather.gather_weights", lambda *a: gathered.append(a))
    monkeypatch.chdir(workspace.root)
    settings = params(dataset="coffee", mirror="copy", model="mobilenetv3_large")
    YAML(typ="safe").dump(settings, workspace.root / "params.yaml")

    main(["gather", "copy"])
    server.replies.clear()
    fetch.run(settings, workspace)
    assert '"disease":"rust","severity":3' in (workspace.data / "listing.jsonl").read_text()
    assert "soil.jpg" in (workspace.data / "backgrounds.jsonl").read_text()
    assert [(network, folder.name) for network, _, folder in gathered] == [("timm", "copy")]


def test_every_default_background_is_pinned():
    assert len(backgrounds.SOURCE.downloads) == 60
    assert all(len(item.sha256) == 64 for item in backgrounds.SOURCE.downloads)
