import base64
import io
import json
import socket
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image

from leaflab.app import uploads
from leaflab.app.uploads import MAX_UPLOAD_BYTES
from leaflab.commands.serve import greeting
from leaflab.inference.predictor import Predictor
from tests.app.driving import port_of, serving
from tests.app.spots import CLASSES, HEALTHY, LEAVES, RUST, encoded, whole_leaf, write_model

FORM = {"Content-Type": "multipart/form-data; boundary=cut"}
# How a proxy on this computer names the phone behind it.
FROM_A_PHONE = {"X-Forwarded-For": "192.0.2.7"}
SERVE = [sys.executable, "-m", "leaflab", "serve"]


def ask(url, body=None, headers=None):
    try:
        with urlopen(Request(url, body, headers or {}), timeout=30) as response:
            return response.status, json.load(response)
    except HTTPError as refusal:
        return refusal.status, json.load(refusal)


def post(address, body, headers=None):
    return ask(f"{address}/predict", body, headers)


def form(content, disposition='name="file"; filename="leaf.png"'):
    head = f"--cut\r\nContent-Disposition: form-data; {disposition}\r\n\r\n"
    return head.encode() + content + b"\r\n--cut--\r\n"


def connect(address):
    return socket.create_connection(("127.0.0.1", port_of(address)), timeout=10)


def upload_start(length):
    return f"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n".encode()


def test_the_command_listens_on_loopback_and_names_a_busy_port(model_file):
    with subprocess.Popen([*SERVE, model_file, "--port", "0"], stdout=subprocess.PIPE) as process:
        try:
            address = process.stdout.readline().split()[2].decode()
            assert address.startswith("http://127.0.0.1:")
            assert ask(f"{address}/model")[1]["classes"] == CLASSES
            again = [*SERVE, model_file, "--port", str(port_of(address))]
            done = subprocess.run(again, capture_output=True, text=True)
        finally:
            process.terminate()
    assert done.stderr.splitlines()[-1].startswith("leaflab: can't listen")


def test_body_and_form_get_the_predictors_answer(address, model_file):
    code, answer = post(address, LEAVES[RUST])
    assert (code, answer["disease"], answer["severity"]) == (200, RUST, "2")
    assert answer["confidence"] == Predictor(model_file).predict(LEAVES[RUST]).confidence
    assert {other["disease"] for other in answer["runners_up"]} == set(CLASSES) - {RUST}
    assert post(address, form(LEAVES[RUST]), FORM) == (code, answer)


def test_pictures_come_back_large_enough_to_inspect(tmp_path):
    with serving(write_model(tmp_path / "model.onnx", lesions=True)) as address:
        answer = ask(f"{address}/predict?heat_map=true", encoded(whole_leaf(3)))[1]
    assert answer["lesions"] == 3
    for name in ("photo", "heat_map", "overlay"):
        picture = Image.open(io.BytesIO(base64.b64decode(answer[name].partition(",")[2])))
        assert picture.size == (640, 320)


def test_broken_uploads_are_refused_with_the_reason(address):
    for body, headers, code, reason in [
        (b"", None, 422, "empty"),
        (b"no photo at all", None, 422, "not a JPEG"),
        (LEAVES[HEALTHY][:300], None, 422, "cut off"),
        (form(b"text", 'name="note"'), FORM, 400, "no file"),
        (b"no form at all", FORM, 400, "can't be read"),
        (bytes(MAX_UPLOAD_BYTES + 1), None, 413, "50 MB"),
        (iter([bytes(10**6)] * 60), None, 413, "50 MB"),
    ]:
        got, answer = post(address, body, headers)
        assert (got, answer["status"]) == (code, "error")
        assert reason in answer["error"]


def test_an_oversized_upload_is_refused_before_it_is_sent(address):
    with connect(address) as client:
        client.sendall(upload_start(9 * 10**9))
        assert client.recv(100).startswith(b"HTTP/1.1 413")


def test_more_clients_than_places_each_get_their_own_answer(address):
    cases = [*LEAVES.items(), (None, b"broken")] * 30
    with ThreadPoolExecutor(60) as clients:
        answers = clients.map(lambda case: post(address, case[1])[1].get("disease"), cases)
    assert list(answers) == [disease for disease, _ in cases]


def test_uploads_in_progress_are_not_held_in_memory(address):
    content = LEAVES[RUST].ljust(20 * 10**6)
    tracemalloc.start()
    with ExitStack() as stack:
        stack.callback(tracemalloc.stop)
        clients = [stack.enter_context(connect(address)) for _ in range(8)]
        for part in (upload_start(len(content)), memoryview(content)[:-1], b" "):
            for client in clients:
                client.sendall(part)
        assert [client.recv(12) for client in clients] == [b"HTTP/1.1 200"] * 8
        assert tracemalloc.get_traced_memory()[1] < len(content)


@pytest.mark.parametrize(
    ("sent", "reply"),
    [(b"", b""), (b"POST /predict HT", b""), (upload_start(9000) + b"half", b"HTTP/1.1 408")],
)
def test_a_stalled_upload_is_dropped(address, monkeypatch, sent, reply):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.2)
    with connect(address) as client:
        client.sendall(sent)
        assert client.makefile("rb").read()[:12] == reply  # to the end: the server hangs up


def test_a_trickle_is_dropped_and_a_slow_upload_is_not(address, monkeypatch):
    monkeypatch.setattr(uploads, "STALL_SECONDS", 1)

    def reply_to(content, parts):
        with connect(address) as client:
            client.sendall(upload_start(len(content)))
            for part in np.array_split(np.frombuffer(content, np.uint8), parts)[:4]:
                client.sendall(part.tobytes())
                time.sleep(0.3)
            return client.recv(12)

    assert reply_to(bytes(4000), 4000) == b"HTTP/1.1 408"
    assert reply_to(LEAVES[RUST].ljust(40_000), 4) == b"HTTP/1.1 200"


def test_other_devices_need_the_token_and_this_computer_does_not(model_file):
    with serving(model_file, token="sésame") as address:
        for path, body in [("/", None), ("/model", None), ("/predict", LEAVES[RUST])]:
            for query in ("", "?token=guess"):
                assert ask(address + path + query, body, FROM_A_PHONE)[0] == 401
        assert ask(f"{address}/model?token=s%C3%A9same", None, FROM_A_PHONE)[0] == 200
        bearer = FROM_A_PHONE | {"Authorization": "Bearer s%C3%A9same"}
        assert post(address, LEAVES[RUST], bearer)[0] == 200
        assert post(address, LEAVES[RUST])[0] == ask(f"{address}/model")[0] == 200


def test_the_printed_code_holds_the_real_address_and_the_token(monkeypatch):
    adapters = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "10.0.0.9", "wlan0": "10.1.1.5"}
    entries = {k: [SimpleNamespace(family=socket.AF_INET, address=v)] for k, v in adapters.items()}
    states = {name: SimpleNamespace(isup=name != "eth0") for name in adapters}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: states)
    first, _, *code, link, other = greeting("0.0.0.0", 8000, "secret").splitlines()
    assert first.split()[2] == "http://127.0.0.1:8000"
    assert link == "http://10.1.1.5:8000/?token=secret"
    assert other.endswith("http://172.17.0.1:8000/?token=secret")
    light = [[block in lit for block in line] for line in code for lit in ("█▀", "█▄")]
    picture = np.pad(np.kron(light, np.full((6, 6), 255)), 20, constant_values=255)
    assert cv2.QRCodeDetector().detectAndDecode(np.uint8(picture))[0] == link
