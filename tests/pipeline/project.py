"""Installing leaflab as users do, and driving real DVC in a project."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sysconfig
import venv
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from ruamel.yaml import YAML

from leaflab.core.settings import merged, read_params

ROOT = Path(__file__).parents[2]
QUICK = {
    "model": "shufflenetv2",
    "composite": {"backgrounds": 0},
    "train": {"epochs": 1, "image_size": 32, "batch_size": 8},
    "recipes": {"fast": {"pretrained": False}},
    "export": {"int8": False},
    "gates": {"val": {"disease": {"accuracy": 0, "macro_f1": 0, "kappa": None}}},
}
IDENTITY = {
    f"GIT_{role}_{name}": value
    for role in ("AUTHOR", "COMMITTER")
    for name, value in {"NAME": "Test", "EMAIL": "test@example.org"}.items()
}


@dataclass
class Project:
    folder: Path
    scripts: Path  # of the Python environment
    output: str = ""  # of the last call of `reruns`

    def environment(self, **variables):
        ours = ("MLFLOW_", "LEAFLAB_", "PYTHONPATH")
        outer = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        path = os.pathsep.join([str(self.scripts), sysconfig.get_path("scripts"), outer["PATH"]])
        return {**outer, **IDENTITY, "PATH": path, **variables}

    def run(self, program, *words, succeeds=True, **variables):
        environment = self.environment(**variables)
        done = subprocess.run(
            [shutil.which(program, path=environment["PATH"]), *words],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    def reruns(self, *words, **options):
        """The stages that a DVC command really ran, between the two that always run."""
        self.output = self.run("dvc", *words, **options)
        first, *stages, last = re.findall(r"Running stage '(\w+)'", self.output)
        assert (first, last) == ("fetch", "register")
        return set(stages)

    @property
    def library(self):
        """The folder of the leaflab that the stages import."""
        own = self.folder / "src" / "leaflab"
        return own if own.is_dir() else next(self.scripts.parent.glob("**/site-packages/leaflab"))

    def query(self, statement):
        with closing(sqlite3.connect(self.folder / "mlflow.db")) as database:
            return [row[0] for row in database.execute(statement)]

    def metrics(self):
        return json.loads((self.folder / "results" / "metrics.json").read_bytes())

    def change_settings(self, changes):
        file = self.folder / "params.yaml"
        YAML().dump(merged(read_params(file), changes), file)


def install(requirement, folder):
    """leaflab alone, in an environment that borrows this one's libraries. Returns its scripts."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--quiet")
    subprocess.run([python, "-m", "pip", "install", *options, requirement], check=True)
    return Path(paths["scripts"])


def draw_photo(file, channel):
    """Blotches that are unlike any other photo's, in the colour of their class."""
    blotches = np.random.default_rng(list(file.name.encode())).integers(0, 150, (8, 8, 3), np.uint8)
    blotches[..., channel] += 100
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(blotches).resize((48, 48)).save(file)


def draw_classes(folder, names):
    for channel, name in enumerate(names):
        for letter in "abcdefghijklmnopqrst":
            draw_photo(folder / name / f"{letter}{'xy'[channel]}.png", channel)
