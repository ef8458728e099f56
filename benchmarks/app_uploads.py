"""Peak memory of `leaflab serve` on Linux while forty uploads of 50 MB arrive at once.

python benchmarks/app_uploads.py MODEL
"""

import argparse
import io
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
from PIL import Image

from leaflab.app.uploads import MAX_UPLOAD_BYTES

CLIENTS = 40


def padded(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue().ljust(MAX_UPLOAD_BYTES, b"\0")


def send(address: str, body: bytes) -> int:
    try:
        with urlopen(f"{address}/predict?heat_map=true", body) as response:
            return int(response.status)
    except HTTPError as refusal:
        return refusal.code


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    command = [sys.executable, "-m", "leaflab", "serve", parser.parse_args().model, "--port", "0"]
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (4000, 4100, 3), np.uint8))
    bitmap = padded(noise, "BMP")
    huge = padded(Image.new("RGB", (10800, 8100), "green"), "PNG", compress_level=1)
    for name, bodies in {
        "files that are no photo": [bytes(MAX_UPLOAD_BYTES)] * CLIENTS,
        "16-megapixel BMP files": [bitmap] * CLIENTS,
        "the same, with every fifth a 87-megapixel PNG": [huge, *[bitmap] * 4] * (CLIENTS // 5),
    }.items():
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split()[2]
                with ThreadPoolExecutor(CLIENTS) as clients:
                    codes = Counter(clients.map(partial(send, address), bodies))
                status = Path(f"/proc/{server.pid}/status").read_text()
            finally:
                server.terminate()
        peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
        print(f"{name}: {peak / 1e9:.2f} GB at the peak, answers {dict(codes)}")


if __name__ == "__main__":
    main()
