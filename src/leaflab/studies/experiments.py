"""A study's runs as DVC experiments, made in a clone so that the user's files are never touched.

`dvc exp run --temp` would stash the user's edits once for each run, and a kill can strand them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from ruamel.yaml import YAML

from leaflab.composites.stage import CompositeSummary
from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, write_bytes
from leaflab.core.records import Dataset
from leaflab.core.settings import merged
from leaflab.core.workspace import Workspace
from leaflab.split.stage import SplitSummary
from leaflab.studies.outcomes import Outcome
from leaflab.studies.plan import Run
from leaflab.studies.runs import read_answers, read_file
from leaflab.tracking.client import connect
from leaflab.tracking.store import Store

_DVC = (sys.executable, "-m", "dvc")


def _call(folder: Path, *words: str | Path) -> str:
    done = subprocess.run(words, cwd=folder, capture_output=True)
    if done.returncode:
        raise LeaflabError(" ".join(os.fsdecode(done.stderr).split()))
    return os.fsdecode(done.stdout).rstrip("\r\n")


@dataclass(frozen=True)
class Clone:
    study: str
    project: Path
    folder: Path

    def reproduce(self, run: Run) -> Outcome | None:
        """As its MLflow run has it, or None if it failed where other rows may not."""
        params = run.params
        if run.teacher:
            params = merged(params, {"train": {"teacher": self._weights(run.teacher, run.variant)}})
        if run.teaches:  # so that a teacher that fails leaves no older weights to teach
            (self.project / self._weights(run.row, run.variant)).unlink(missing_ok=True)
        YAML().dump(dict(params), self.folder / "params.yaml")
        settings = digest_of(json.dumps(run.params, sort_keys=True, default=str).encode())
        name = re.sub(r"[^\w-]+", "-", f"{self.study} {run.row} {run.variant} {settings[:6]}")
        environment = os.environ | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "DVC_ROOT": str(self.project),
            "DVC_EXP_NAME": name,
            "LEAFLAB_STUDY": f"{self.study}/{run.row}/{run.variant}",
        }
        if subprocess.run([*_DVC, "repro"], cwd=self.folder, env=environment).returncode:
            if (self.folder / "data" / "split.jsonl").exists():
                return None
            raise LeaflabError("the study's photos could not be prepared; the reason is above")
        _call(self.folder, *_DVC, "exp", "save", "--force", "--name", name)
        _call(self.folder, "git", "push", "--no-verify", "origin", "+refs/exps/*:refs/exps/*")
        if run.teaches:
            weights = (self.folder / "results" / "weights.safetensors").read_bytes()
            write_bytes(self.project / self._weights(run.row, run.variant), weights)
        return self._outcome(run)

    def _weights(self, row: str, variant: str) -> str:
        return f"studies/{self.study}/teachers/{row}-{variant.replace(' ', '-')}.safetensors"

    def _outcome(self, run: Run) -> Outcome:
        data = self.folder / "data"
        run_id = (data / "mlflow-run.txt").read_text().strip()
        with connect(Store.of(Workspace(self.project))) as client:
            return Outcome(
                run,
                run_id,
                json.loads(read_file(client, run_id, "metrics.json")),
                json.loads(read_file(client, run_id, "model/training.json")),
                read_answers(client, run_id),
                Dataset.load(data / "dataset.json"),
                SplitSummary.load(data / "split-summary.json"),
                CompositeSummary.load(data / "composite-summary.json"),
            )


@contextmanager
def cloned(project: Path, study: str) -> Iterator[Clone]:
    """With the project's DVC cache, and its code as it is now, committed or not."""
    clones = project / ".dvc" / "tmp" / f"study-{study}"
    with FileLock(f"{clones}.lock"):
        shutil.rmtree(clones, ignore_errors=True)  # what a killed call left
        clones.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=clones) as top:
            repository = _call(project, "git", "rev-parse", "--show-toplevel")
            _call(project, "git", "clone", "--shared", repository, top)
            folder = Path(top, _call(project, "git", "rev-parse", "--show-prefix"))
            edited = _call(
                project, "git", "diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD"
            )
            new = _call(project, "git", "ls-files", "-z", "--others", "--exclude-standard", "*.py")
            for name in filter(None, f"{edited}{new}.dvc/config.local".split("\0")):
                (folder / name).unlink(missing_ok=True)
                if (project / name).is_file():
                    write_bytes(folder / name, (project / name).read_bytes())
            _call(folder, "git", "add", "--all")
            _call(folder, *_DVC, "cache", "dir", "--local", _call(project, *_DVC, "cache", "dir"))
            _call(folder, *_DVC, "config", "--local", "core.autostage", "true")
            yield Clone(study, project, folder)
