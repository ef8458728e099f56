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

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, write_bytes
from leaflab.studies.plan import Run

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

    def reproduce(self, run: Run) -> str | None:
        """The id of its MLflow run, or None if it failed where other rows may not."""
        YAML().dump(dict(run.params), self.folder / "params.yaml")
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
        return (self.folder / "data" / "mlflow-run.txt").read_text().strip()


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
