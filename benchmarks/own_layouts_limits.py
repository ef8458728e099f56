"""Peak memory and CPU time of the reader on huge photos and on a huge table. For Linux.

python benchmarks/own_layouts_limits.py
"""

import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.pixels import DECODING_MEMORY, load_photo
from leaflab.core.workspace import Workspace
from leaflab.sources.own import read_own
from leaflab.sources.stage import LabelSettings


def write_inputs(folder: Path) -> str:
    Image.new("RGBA", (12_600, 9_450), "green").save(folder / "huge.png", compress_level=1)
    (folder / "photos").mkdir()
    for number in range(60):
        (folder / f"photos/{number}.jpg").write_text(str(number))
    rows = (f"{number}.jpg,class {number % 3}\n" for number in range(200_000))
    (folder / "labels.csv").write_text("file,disease\n" + "".join(rows))
    return "writing the inputs"


def decode(folder: Path, limit: int | None) -> str:
    if limit:
        DECODING_MEMORY.limit_to(limit)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(load_photo, [folder / "huge.png"] * 8, [288] * 8))
    return f"eight 119-megapixel PNGs on eight threads, {DECODING_MEMORY.size / 1e9} GB to share"


def read_table(folder: Path) -> str:
    try:
        read_own(folder / "photos", LabelSettings(file="labels.csv"), Workspace(folder))
    except LeaflabError as refusal:
        return str(refusal).partition(":")[0]
    sys.exit("the table was not refused")


def measured(work: Callable[[], str]) -> str:
    what, used = work(), resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{what}: {used.ru_maxrss * 1024 / 1e9:.2f} GB, {used.ru_utime + used.ru_stime:.1f} CPU s"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        decodes = [partial(decode, folder, limit) for limit in (None, 500_000_000)]
        for work in [partial(write_inputs, folder), *decodes, partial(read_table, folder)]:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(process.submit(measured, work).result(), flush=True)


if __name__ == "__main__":
    main()
