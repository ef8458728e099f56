import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests

from leaflab.core.settings import merged, read_params
from leaflab.core.workspace import Workspace
from leaflab.sources import transfer

PARAMS = read_params(Path(__file__).parents[2] / "params.yaml")
FRESH = {"dataset": "demo", "photos": None, "name": None, "mirror": None, "split": {"file": None}}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """No test reaches a real host, or waits between tries: the seconds are only noted."""
    send, seconds = requests.Session.send, []

    def guarded(session, request, **options):
        if not request.url.partition("://")[2].startswith("127.0.0.1:"):
            raise requests.ConnectionError(request.url)
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", guarded)
    monkeypatch.setattr(transfer, "time", type("Clock", (), {"sleep": seconds.append}))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("LEAFLAB_CACHE", "U2NETP_PATH", "DVC_ROOT", "HF_ENDPOINT"):
        monkeypatch.delenv(name, raising=False)
    return seconds


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path, tmp_path / "data", tmp_path / "results")


@pytest.fixture
def params():
    return lambda **changes: merged(merged(PARAMS, FRESH), changes)


@pytest.fixture
def zipped():
    def build(files):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return content.getvalue()

    return build


@pytest.fixture
def server():
    """Answers each path with its `replies` in turn: bytes, a status, (bytes, stated length), or a
    function that answers for itself."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.asked.append(self.path)
            replies = http.replies.get(self.path, [404])
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
            if callable(reply):
                return reply(self)
            if isinstance(reply, int):
                return self.send_error(reply)
            body, length = reply if isinstance(reply, tuple) else (reply, len(reply))
            self.send_response(200)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    http.replies, http.asked, http.url = {}, [], f"http://127.0.0.1:{http.server_port}"
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    yield http
    http.shutdown()
    http.server_close()
