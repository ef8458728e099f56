import hashlib
import io
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from ruamel.yaml import YAML

from leaflab.app import runtime
from leaflab.cli import main
from leaflab.core.errors import LeaflabError
from leaflab.core.files import walk_files
from leaflab.masks import weights as u2net_weights
from leaflab.sources import backgrounds, bracol, catalogue, plantvillage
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
    assert [file.name for file in workspace.cache.rglob("*") if file.name[0] != "."] == [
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
    assert not (workspace.data / "listing.jsonl").exists()


def test_a_gathered_folder_serves_as_a_mirror(server, zipped, params, workspace, monkeypatch):
    table = "id,predominant_stress,severity\n1,2,3\n"
    files = {"dataset.csv": table, "leaf/1.jpg": "leaf"}
    files = {f"top/classification/dataset/{name}": files[name] for name in files}
    archive = zipped(files | {"top/segmentation/dataset/README": ""})
    server.replies.update({"/b": [archive], "/soil": [b"soil"], "/u2netp.pth": [saved_weights()]})
    coffee = replace(bracol.SOURCE, downloads=[Download(f"{server.url}/b")])
    entry = replace(catalogue.DATASETS["coffee"], sources=[coffee])
    monkeypatch.setitem(catalogue.DATASETS, "coffee", entry)
    scenes = Source("backgrounds", [Download(f"{server.url}/soil", "soil.jpg")])
    monkeypatch.setattr(backgrounds, "SOURCE", scenes)
    monkeypatch.setattr(runtime, "SOURCE", replace(scenes, name=runtime.SOURCE.name))
    monkeypatch.setattr(u2net_weights, "_ADDRESS", server.url)
    gathered = []
    monkeypatch.setattr("leaflab.commands.gather.gather_weights", lambda *a: gathered.append(a))
    shutil.copy("dvc.yaml", workspace.root)
    monkeypatch.chdir(workspace.root)
    settings = params(dataset="coffee", mirror="copy", model="mobilenetv3_large")
    YAML(typ="safe").dump(settings, workspace.root / "params.yaml")

    main(["gather", "copy"])
    server.replies.clear()
    fetch.run(settings, workspace)
    assert '"disease":"rust","severity":3' in (workspace.data / "listing.jsonl").read_text()
    assert "soil.jpg" in (workspace.data / "backgrounds.jsonl").read_text()
    assert walk_files(workspace.root / "copy/onnxruntime-web")
    assert [(network, folder.name) for network, _, folder in gathered] == [("timm", "copy")]


def test_every_default_background_is_pinned():
    assert len(backgrounds.SOURCE.downloads) == 60
    assert all(len(item.sha256) == 64 for item in backgrounds.SOURCE.downloads)
    assert not any("githubusercontent" in item.url for item in backgrounds.SOURCE.downloads)


def answering(status, headers, body=b""):
    def answer(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return answer


@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_server_is_given_the_time_that_it_asks(
    server, source, archive, workspace, waits, as_date
):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=90), True) if as_date else 90
    server.replies["/leaves.zip"] = [answering(429, {"Retry-After": later}), archive]
    assert walk_files(Locator(workspace, None).folder(source)) == ["train/a.jpg"]
    assert waits == [pytest.approx(90, abs=30)]


def test_a_wait_of_hours_is_left_to_the_user(server, source, workspace, waits):
    server.replies["/leaves.zip"] = [answering(429, {"Retry-After": 7200})]
    with pytest.raises(LeaflabError, match="come back in 120 minutes"):
        Locator(workspace, None).folder(source)
    assert not waits


def test_a_broken_transfer_goes_on_where_it_stopped_also_in_a_later_run(server, workspace):
    content, starts = bytes(range(256)) * 2560, []

    def a_fifth(handler):
        starts.append(start := int(handler.headers.get("Range", "bytes=0-")[6:-1]))
        headers = {"Content-Length": len(content) - start}
        answering(206 if start else 200, headers, content[start : start + 2**17])(handler)

    server.replies["/big"] = [a_fifth, 404, a_fifth]
    item = Download(f"{server.url}/big", "big", hashlib.sha256(content).hexdigest())
    with pytest.raises(LeaflabError, match="404"):
        Locator(workspace, None).folder(Source("big", [item]))
    assert (Locator(workspace, None).folder(Source("big", [item])) / "big").read_bytes() == content
    assert starts == [fifth * 2**17 for fifth in range(5)]


def test_plantvillage_comes_from_hf_endpoint_and_is_held_to_its_checksum(
    server, zipped, workspace, monkeypatch
):
    monkeypatch.setenv("HF_ENDPOINT", f"{server.url}/")
    path = plantvillage.SOURCE.downloads[0].url.removeprefix("https://huggingface.co")
    server.replies[path] = [zipped({"raw/color/a/1.jpg": "another leaf"})]
    with pytest.raises(LeaflabError, match="wrong checksum"):
        Locator(workspace, None).folder(plantvillage.SOURCE)
    assert set(server.asked) == {path}


def test_a_host_that_fails_gives_way_to_the_spare_one(server, workspace):
    server.replies.update({"/spare/a": [b"a"], "/spare/b": [b"b"]})
    files = [Download(f"{server.url}/{n}", n, spare_url=f"{server.url}/spare/{n}") for n in "ab"]
    assert walk_files(Locator(workspace, None).folder(Source("scenes", files))) == ["a", "b"]
    assert server.asked == ["/a", "/spare/a", "/spare/b"]


def test_an_untrusted_certificate_is_named_as_the_cause(server, workspace):
    key, now, pem = Ed25519PrivateKey.generate(), datetime.now(UTC), serialization.Encoding.PEM
    name = x509.Name.from_rfc4514_string("CN=test")
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now).sign(key, None)
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := workspace.root / "server.pem").write_bytes(secret + signed.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    accept = server.get_request
    server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), None)
    source = Source("leaves", [Download(server.url.replace("http", "https") + "/a.zip")])
    with pytest.raises(LeaflabError, match=r"certificate is not trusted.*REQUESTS_CA_BUNDLE"):
        Locator(workspace, None).folder(source)


def test_a_download_with_a_file_cut_off_is_made_again(server, source, archive, workspace):
    server.replies["/leaves.zip"] = [archive]
    (Locator(workspace, None).folder(source) / "train/a.jpg").write_text("le")
    assert (Locator(workspace, None).folder(source) / "train/a.jpg").read_text() == "leaf" * 99
