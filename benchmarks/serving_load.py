"""1,000 requests from 16 clients to `leaflab serve` on loopback, bad uploads among them.

python benchmarks/serving_load.py MODEL PHOTOS
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from leaflab.app.uploads import MAX_UPLOAD_BYTES
from leaflab.inference.predictor import Predictor

Outcome = tuple[int, str, str | None, float | None]


def ask(address: str, body: bytes) -> tuple[Outcome | None, float]:
    start = time.perf_counter()
    try:
        with urlopen(f"{address}/predict", body, timeout=30) as response:
            code, answer = response.status, json.load(response)
    except HTTPError as refusal:
        code, answer = refusal.code, json.load(refusal)
    except OSError:
        return None, 0
    outcome = (code, answer["status"], answer.get("disease"), answer.get("confidence"))
    return outcome, time.perf_counter() - start


def make_requests(model: str, folder: Path) -> list[tuple[bytes, Outcome]]:
    rng = random.Random(0)
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() == ".jpg")
    photos = [file.read_bytes() for file in rng.choices(files, k=900)]
    answers = Predictor(model).predict_many(photos)
    good = [(200, a.status, a.disease, a.confidence) for a in answers]
    requests: list[tuple[bytes, Outcome]] = list(zip(photos, good, strict=True))
    for broken in (b"", b"no photo at all", photos[0][: len(photos[0]) // 2]):
        requests += [(broken, (422, "error", None, None))] * 30
    requests += [(bytes(MAX_UPLOAD_BYTES + 1), (413, "error", None, None))] * 10
    rng.shuffle(requests)
    return requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("photos", type=Path)
    arguments = parser.parse_args()
    bodies, expected = zip(*make_requests(arguments.model, arguments.photos), strict=True)
    command = [sys.executable, "-m", "leaflab", "serve", arguments.model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[2]
            start = time.perf_counter()
            with ThreadPoolExecutor(16) as clients:
                got, seconds = zip(*clients.map(partial(ask, address), bodies), strict=True)
            rate = len(got) / (time.perf_counter() - start)
        finally:
            server.terminate()
    wrong = sum(a is not None and a != b for a, b in zip(got, expected, strict=True))
    print(
        f"{len(got)} requests, {wrong} wrong, {got.count(None)} lost; {rate:.0f} a second, "
        f"median {1e3 * statistics.median(seconds):.0f} ms, slowest {1e3 * max(seconds):.0f} ms"
    )


if __name__ == "__main__":
    main()
