import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import onnx
import pytest
from playwright.sync_api import expect

from leaflab.app.server import MAX_UPLOAD_BYTES

FORM = {"Content-Type": "multipart/form-data; boundary=cut"}


def serving(model_file):
    command = [sys.executable, "-m", "leaflab", "serve", model_file, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[2]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def address(model_file):
    yield from serving(model_file)


@pytest.fixture
def hesitant_address(model_file, tmp_path):
    model = onnx.load(model_file)
    info = json.loads(model.metadata_props[0].value) | {"unsure_below": 1.1}
    onnx.helper.set_model_props(model, {"leaflab": json.dumps(info)})
    onnx.save(model, tmp_path / "model.onnx")
    yield from serving(tmp_path / "model.onnx")


@pytest.fixture
def page(browser):
    return browser.new_page(viewport={"width": 360, "height": 740})


def post(address, body, headers=None):
    try:
        with urlopen(Request(f"{address}/predict", body, headers or {}), timeout=30) as response:
            return response.status, json.load(response)
    except HTTPError as refusal:
        return refusal.status, json.load(refusal)


def form(content, disposition='name="file"; filename="leaf.png"'):
    head = f"--cut\r\nContent-Disposition: form-data; {disposition}\r\n\r\n"
    return head.encode() + content + b"\r\n--cut--\r\n"


def choose(page, content):
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": content})


def test_listens_on_loopback_and_names_a_busy_port(address, model_file):
    assert urlsplit(address).hostname == "127.0.0.1"
    command = [sys.executable, "-m", "leaflab", "serve", model_file, "--port"]
    done = subprocess.run([*command, str(urlsplit(address).port)], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("leaflab: can't listen")


def test_body_and_form_get_the_predictors_answer(address, predictor, leaves):
    code, answer = post(address, leaves["锈病"])
    assert (code, answer["disease"], answer["severity"]) == (200, "锈病", "high")
    assert answer["confidence"] == predictor.predict(leaves["锈病"]).confidence
    assert {other["disease"] for other in answer["runners_up"]} == set(leaves) - {"锈病"}
    assert post(address, form(leaves["锈病"]), FORM) == (code, answer)


def test_broken_uploads_are_refused_with_the_reason(address, leaves):
    for body, headers, code, reason in [
        (b"", None, 422, "empty"),
        (b"no photo at all", None, 422, "not a JPEG"),
        (leaves["healthy"][:900], None, 422, "cut off"),
        (form(b"text", 'name="note"'), FORM, 400, "no file"),
        (b"no form at all", FORM, 400, "can't be read"),
        (bytes(MAX_UPLOAD_BYTES + 1), None, 413, "50 MB"),
        (iter([bytes(10**6)] * 60), None, 413, "50 MB"),
    ]:
        got, answer = post(address, body, headers)
        assert (got, answer["status"]) == (code, "error")
        assert reason in answer["error"]


def test_an_oversized_upload_is_refused_before_it_is_sent(address):
    with socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=5) as client:
        client.sendall(b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9000000000\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 413")


def test_sixteen_clients_each_get_their_own_answer(address, leaves):
    cases = [*leaves.items(), (None, b"broken")] * 50
    with ThreadPoolExecutor(16) as clients:
        answers = clients.map(lambda case: post(address, case[1])[1].get("disease"), cases)
    assert list(answers) == [disease for disease, _ in cases]


def test_the_page_on_a_phone(page, address, leaves, blank):
    requested, faults = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(address)
    expect(page.locator("#synthetic")).to_be_visible()

    choose(page, leaves["=<b>blight</b>"])
    expect(page.locator("#headline")).to_have_text("=<b>blight</b>")
    expect(page.locator("#severity")).to_have_text("high")
    expect(page.locator("#guesses li")).to_have_count(2)
    expect(page.locator("#picture")).to_have_js_property("naturalWidth", 64)
    heat_map = page.get_attribute("#picture", "src")
    page.uncheck("#show-heat")
    assert page.get_attribute("#picture", "src") != heat_map
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    choose(page, blank)
    expect(page.locator("#headline")).to_have_text("This doesn't look like a leaf that I know")
    expect(page.locator("#facts")).to_be_hidden()
    expect(page.locator("#others")).to_be_hidden()

    choose(page, b"no photo at all")
    expect(page.locator("#detail")).to_contain_text("not a JPEG")
    expect(page.locator("#figure")).to_be_hidden()
    assert not faults
    assert all(url.startswith((address, "data:")) for url in requested)


def test_a_dropped_photo_that_the_model_is_not_sure_about(page, hesitant_address, leaves):
    page.goto(hesitant_address)
    dropped = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "leaf.png"));
            return transfer;
        }""",
        list(leaves["锈病"]),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator("#headline")).to_have_text("Not sure")
    expect(page.locator("#guesses li").first).to_contain_text("锈病")
