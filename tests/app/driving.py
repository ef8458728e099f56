"""Hosting the app and using it as a scout would."""

import csv
import io
import socket
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from leaflab.app.server import create_server
from leaflab.inference.predictor import Predictor

PHONE = {"viewport": {"width": 360, "height": 740}, "locale": "en-GB"}
expect.set_options(timeout=20_000)


@contextmanager
def serving(model_file, port=0, token=None, words=None):
    """What `leaflab serve` runs. Yields its address."""
    server = create_server(Predictor(model_file), words or {}, token)
    listener = socket.create_server(("127.0.0.1", port))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def hosting(folder, port=0, asked=None):
    """A plain web host, which notes in `asked` what it is asked for. Yields its address."""

    class Host(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            if asked is not None:
                asked.append(f"{self.command} {self.path}")

    with ThreadingHTTPServer(("127.0.0.1", port), partial(Host, directory=folder)) as host:
        threading.Thread(target=host.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{host.server_port}"
        finally:
            host.shutdown()


def port_of(address):
    return int(address.rpartition(":")[2])


def choose(page, *photos, button="#file", wait=True):
    expect(page.locator("main")).to_be_visible()
    before = page.locator("#entries li").count()
    files = [{"name": "a.png", "mimeType": "image/png", "buffer": photo} for photo in photos]
    page.set_input_files(button, files)
    expect(page.locator("#entries li")).to_have_count(before + len(photos))
    if wait:
        expect(page.locator("[data-tone=waiting]")).to_have_count(0)


def export(page, target, which=0):
    """The table's rows, each with its photo's bytes."""
    with page.expect_download() as download:
        page.locator(".export").nth(which).click()
    download.value.save_as(target)
    with zipfile.ZipFile(target) as notebook:
        table = io.StringIO(notebook.read("notebook.csv").decode("utf-8-sig"))
        return [row | {"photo": notebook.read(row["file"])} for row in csv.DictReader(table)]
