"""The phone app in a real browser at 360 px: its size, its agreement with `predict`, its speed.

python benchmarks/app_on_device.py MODEL FOLDER... [--photos 500] [--mirror FOLDER]

The photos are drawn evenly from the folders. Of every twelve, one is enlarged to 12 megapixels
with sensor noise and one to a middling size; every fifth is stored turned, with an EXIF tag.
"""

import argparse
import csv
import io
import random
import shutil
import statistics
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from leaflab.cli import main as leaflab
from leaflab.core.files import digest_of
from leaflab.inference.predictor import Predictor

TIMED = 5
MIDDLING = [(800, 600), (1280, 960), (1600, 1200), (2049, 1153)]
TURNS = {6: Image.Transpose.ROTATE_90, 3: Image.Transpose.ROTATE_180, 8: Image.Transpose.ROTATE_270}
SETTLED = """count => document.querySelector("#count").textContent.includes(`(${count})`)
    && !document.querySelector("[data-tone=waiting]")"""

# From the moment that the photo is chosen to the first frame with its answer.
STOPWATCH = """() => { window.seconds = new Promise((resolve) => {
    let start;
    addEventListener("change", () => (start = performance.now()), { capture: true, once: true });
    const watch = new MutationObserver(() => {
        if (!start || card.dataset.status === "waiting") return;
        watch.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
    });
    watch.observe(card, { childList: true });
}) }"""


class QuietHost(SimpleHTTPRequestHandler):
    def log_message(self, *words: object) -> None:
        pass


def make_photos(folders: list[Path], count: int, target: Path) -> list[Path]:
    rng, files = random.Random(0), []
    for folder in folders:
        found = sorted(file for file in folder.rglob("*") if file.suffix.lower() == ".jpg")
        files += rng.sample(found, count // len(folders))
    noise = np.random.default_rng(0).normal(0, 3, (3024, 4032, 1)).astype(np.int16)
    made = [target / f"{number}.jpg" for number in range(len(files))]
    for number, (file, copy) in enumerate(zip(files, made, strict=True)):
        if number % 6 and number % 5:
            shutil.copyfile(file, copy)
            continue
        photo, exif = Image.open(file).convert("RGB"), Image.Exif()
        if number % 12 == 0:
            large = np.asarray(photo.resize((4032, 3024))) + noise
            photo = Image.fromarray(large.clip(0, 255).astype(np.uint8))
        elif number % 6 == 0:
            photo = photo.resize(rng.choice(MIDDLING))
        if number % 5 == 0:
            exif[0x0112] = tag = rng.choice(list(TURNS))
            photo = photo.transpose(TURNS[tag])
        photo.save(copy, quality=92, exif=exif)
    return made


def answers_of(page: Page, photos: list[Path]) -> dict[str, dict[str, str]]:
    """The rows of the exported notebook, by the digest of each photo."""
    page.set_input_files("#file", photos)
    page.wait_for_function(SETTLED, arg=len(photos), timeout=0, polling=200)
    with page.expect_download(timeout=0) as download:
        page.click(".export")
    with zipfile.ZipFile(download.value.path()) as notebook:
        rows = csv.DictReader(io.StringIO(notebook.read("notebook.csv").decode("utf-8-sig")))
        return {digest_of(notebook.read(row["file"])): row for row in rows}


def compare(
    model: Path | str, name: str, photos: list[Path], rows: dict[str, dict[str, str]]
) -> None:
    same, gaps = [], []
    for photo, answer in zip(photos, Predictor(model).predict_many(photos), strict=True):
        row = rows[digest_of(photo.read_bytes())]
        same.append((row["guess"], row["guess_status"]) == (answer.disease, answer.status))
        gaps.append(abs(float(row["guess_confidence"]) - (answer.confidence or 0)))
    print(
        f"against {name}: same disease and status for {sum(same)} of {len(same)} "
        f"({sum(same[::12])} of {len(same[::12])} at 12 megapixels, "
        f"{sum(same[::5])} of {len(same[::5])} turned); confidence within {max(gaps):.4f}"
    )


def browser_seconds() -> float:
    processes = psutil.Process().children(recursive=True)
    return sum(sum(one.cpu_times()[:2]) for one in processes if "chrom" in one.name())


def time_large_photos(page: Page, photos: list[Path]) -> None:
    """Chromium slows only the page's own thread, so the time of all its processes is given too."""
    for rate in (1, 4):
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": rate})
        seconds, start = [], browser_seconds()
        for photo in photos:
            page.evaluate(STOPWATCH)
            page.set_input_files("#camera", photo)
            seconds.append(page.evaluate("window.seconds"))
        spent = (browser_seconds() - start) / len(photos)
        print(
            f"12 megapixels, slowed {rate} times: median {statistics.median(seconds):.2f} s, "
            f"slowest {max(seconds):.2f} s" + f"; {spent:.2f} CPU seconds in all" * (rate == 1)
        )


@contextmanager
def opened_app(model: Path | str, scratch: Path, mirror: str | None) -> Iterator[Page]:
    """The app of `model`, written to `scratch`/site, once it is ready."""
    site = scratch / "site"
    leaflab(["app", str(model), "--output", str(site), *(["--mirror", mirror] if mirror else [])])
    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHost, directory=site))
    threading.Thread(target=host.serve_forever, daemon=True).start()
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            scratch / "profile",
            executable_path=shutil.which("chromium"),
            viewport={"width": 360, "height": 740},
            locale="en",
        ) as browser,
    ):
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{host.server_port}")
        page.get_by_text("Ready to work").wait_for(timeout=300_000)
        yield page
    host.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--photos", type=int, default=500)
    parser.add_argument("--mirror")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photos = make_photos(arguments.folders, arguments.photos, Path(scratch))
        with opened_app(arguments.model, Path(scratch), arguments.mirror) as page:
            rows = answers_of(page, photos)
            compare(next(Path(scratch).glob("site/*.onnx")), "the file in the app", photos, rows)
            compare(arguments.model, arguments.model, photos, rows)
            time_large_photos(page, photos[::12][:TIMED])


if __name__ == "__main__":
    main()
