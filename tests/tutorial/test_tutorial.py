"""The tutorial's commands, run as they stand in the page."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import openpyxl
import pytest

from tests.pipeline.project import ROOT, Project

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)
RUNTIME_MIRRORS = (ROOT.parent / "shared/data", ROOT / ".cache")


def decide_on_the_first_photo(command, folder, environment, browser):
    words = [*command.split(), "--no-browser"]
    words[0] = shutil.which(words[0], path=environment["PATH"])
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE) as review:
        try:
            found = (re.search(rb"http://\S+", line) for line in review.stdout)
            page = browser.new_page()
            page.goto(next(filter(None, found))[0].decode())
            page.wait_for_selector("figure", timeout=300_000)
            page.keyboard.press("x")
            page.wait_for_selector("figure.decided")
        finally:
            review.kill()


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell's paths")
def test_the_tutorial_goes_once_around_the_loop(tmp_path, browser):
    environment = Project(tmp_path, Path(sysconfig.get_path("scripts"))).environment()
    # The app's runtime is the one download that a test takes from a folder, where there is one.
    mirrors = [f" --mirror '{m}'" for m in RUNTIME_MIRRORS if (m / "onnxruntime-web").is_dir()]
    folder = tmp_path
    for block in BLOCKS:
        if block.startswith("leaflab review"):
            decide_on_the_first_photo(block, folder, environment, browser)
            continue
        block = block.replace(" --single-file", "".join(mirrors[:1]) + " --single-file")
        command = ["bash", "-ec", block + "pwd"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, block + done.stdout + done.stderr
        folder = Path(done.stdout.splitlines()[-1])

    assert "Plots" in openpyxl.load_workbook(tmp_path / "demo/trial.xlsx").sheetnames
    elsewhere = json.loads((folder / "scored/metrics.json").read_bytes())
    assert elsewhere["test"]["disease"]["accuracy"] > 0.8
    [decision] = (folder / "corrections.csv").read_text().splitlines()[1:]
    assert "healthy" in decision
    training = json.loads((folder / "results/training.json").read_bytes())
    assert training["settings"]["start"] == "models:/north@champion"
    assert (folder / "leaves.html").stat().st_size > 1_000_000
