"""Photos whose features are already cached: three clusters, one for each class."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from leaflab.core.files import digest_of, write_bytes
from leaflab.review.features import WIDTH, features_folder

CLASSES = ("Tomato___Early_blight", "<img src=x onerror=alert(1)>", "=rust")
CENTRES = np.random.default_rng(0).normal(size=(3, WIDTH))


@dataclass
class Farm:
    root: Path
    count: int = 0

    def add(self, path, cluster):
        self.count += 1
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 30), (self.count, 120, 80 * cluster)).save(file)
        digest = digest_of(file.read_bytes())
        row = CENTRES[cluster] + np.random.default_rng(self.count).normal(size=WIDTH)
        cached = features_folder(self.root / ".cache") / digest[:2] / digest
        write_bytes(cached, row.astype("<f2").tobytes())
        return digest

    @property
    def table(self):
        return self.root / "corrections.csv"


@pytest.fixture
def farm(tmp_path, monkeypatch):
    monkeypatch.delenv("LEAFLAB_CACHE", raising=False)
    farm = Farm(tmp_path)
    for cluster, name in enumerate(CLASSES):
        for index in range(6):
            farm.add(f"photos/{name}/{index}.png", cluster)
    farm.add(f"photos/{CLASSES[0]}/wrong.png", 2)
    return farm


@pytest.fixture
def start(farm):
    """Starts `leaflab review` in the farm's folder, and gives its process and address."""
    processes = []

    def start(*words):
        command = [sys.executable, "-m", "leaflab", "review", "--no-browser", *words]
        process = subprocess.Popen(command, cwd=farm.root, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        found = next(filter(None, (re.search(r"http://\S+", line) for line in process.stdout)))
        return process, found[0]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
