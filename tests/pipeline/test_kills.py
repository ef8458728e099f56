"""`kill -9` at random moments. LEAFLAB_KILLS=20 gives the long version, across all stages."""

import os
import random
import re
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from itertools import pairwise
from pathlib import Path

import pytest
from dvc.exceptions import DvcException
from dvc.repo import Repo

from tests.pipeline.project import QUICK, Project, draw_classes

KILLS = int(os.environ.get("LEAFLAB_KILLS", 0))
SCRIPTS = Path(sysconfig.get_path("scripts"))
SAME_BYTES = ("results/weights.safetensors", "results/model.onnx", "results/predictions.csv")


def new_project(folder, scripts):
    folder.mkdir()
    project = Project(folder, scripts)
    project.run("leaflab", "init", ".")
    project.change_settings(QUICK)
    project.change_settings({"train": {"epochs": 8}})
    if KILLS:
        project.change_settings({"composite": {"backgrounds": 2}})
    else:
        draw_classes(folder.parent / "leaves", ["healthy", "rust"])
        project.change_settings({"dataset": "own", "photos": "../leaves"})
    return project


def repro(project, delays=None):
    """Kills DVC after the delay for the first stage or epoch that has one, and takes that delay.

    Returns the seconds of each step that started, and whether the run was killed.
    """
    starts, killer = [], None
    with subprocess.Popen(
        [SCRIPTS / "dvc", "repro"],
        cwd=project.folder,
        env=project.environment(PYTHONUNBUFFERED="1"),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as dvc:
        for line in dvc.stdout:
            if step := re.match(r"Running stage '(\w+)'|(epoch 2)/", line):
                name = step[1] or step[2]
                starts.append((name, time.monotonic()))
                if delays and name in delays and not killer:
                    killer = threading.Timer(delays.pop(name), os.killpg, (dvc.pid, signal.SIGKILL))
                    killer.start()
        if killer:
            killer.cancel()
    assert dvc.returncode in (0, -signal.SIGKILL)
    starts.append(("end", time.monotonic()))
    return {name: end - start for (name, start), (_, end) in pairwise(starts)}, bool(dvc.returncode)


def remove_torn_lock(project):
    """DVC rewrites dvc.lock in place. docs/training.md tells users to delete a torn one."""
    lock = project.folder / "dvc.lock"
    try:
        torn = lock.exists() and not Repo(str(project.folder)).index.stages
    except DvcException:
        torn = True
    if torn:
        print("  DVC left its lock file torn")
        lock.unlink()


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_the_same_command_after_a_kill_gives_the_unbroken_result(tmp_path, wheel_scripts):
    unbroken = new_project(tmp_path / "unbroken", wheel_scripts)
    seconds, _ = repro(unbroken)
    rng, kills = random.Random(KILLS), 0
    while kills < (KILLS or 1):
        project = new_project(tmp_path / f"killed-{time.monotonic_ns()}", wheel_scripts)
        steps = seconds if KILLS else ("epoch 2", "register")
        delays = {step: rng.uniform(0, 0.7) * seconds[step] for step in steps}
        while True:
            started, killed = repro(project, delays)
            if not killed:
                break
            kills += 1
            print(f"kill {kills}, in {list(started)[-1]}")
            remove_torn_lock(project)
        for name in SAME_BYTES:
            assert (project.folder / name).read_bytes() == (unbroken.folder / name).read_bytes()
        assert project.query("SELECT status FROM runs") == ["FINISHED"]
        assert project.query("SELECT version FROM model_versions") == [1]
        assert project.query("SELECT alias FROM registered_model_aliases") == ["champion"]
