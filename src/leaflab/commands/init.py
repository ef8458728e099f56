"""`leaflab init`: a new git and DVC project, from the files that leaflab itself runs on."""

import argparse
import importlib.util
import shutil
import subprocess
from pathlib import Path
from typing import Any

from leaflab.core.errors import LeaflabError

PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's files in the package; an editable install has them around it.
BUNDLED = PACKAGE / "project"
ORIGIN = BUNDLED if BUNDLED.is_dir() else PACKAGE.parents[1]
PROJECT_FILES = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "dvc.yaml",
    "params.yaml",
    "pipeline",
)
LIBRARY = "src/leaflab"
MADE_BY_RUNS = ("__pycache__", "dvc.lock", "cache", "tmp", "config.local")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where the project goes")
    parser.add_argument("--photos", type=Path, help="your folder or zip of photos")
    parser.add_argument("--labels", type=Path, help="your CSV or Excel table of labels")


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("dvc") is None:
        raise LeaflabError("a project needs DVC and PyTorch: install leaflab's `train` extra")
    if shutil.which("git") is None:
        raise LeaflabError("a project needs git, which is not on the PATH")
    if arguments.labels and not arguments.photos:
        raise LeaflabError("--labels needs --photos, the folder that the table describes")
    folder = arguments.folder.expanduser().resolve()
    photos, labels = (_setting(path, folder) for path in (arguments.photos, arguments.labels))
    sources = {name: ORIGIN / name for name in PROJECT_FILES} | {LIBRARY: PACKAGE}
    names = [*sources, *_stage_outputs()]
    taken = [name for name in names if (folder / name).exists()]
    taken += [name for name in ("src", "data", "results", ".dvc") if (folder / name).is_file()]
    if taken:
        raise LeaflabError(f"{folder} already holds {', '.join(taken)}; nothing was written")

    for name, source in sources.items():
        _copy(source, folder / name)
    if photos:
        params = _yaml().load(folder / "params.yaml")
        params.update(dataset="own", photos=photos)
        params["labels"]["file"] = labels
        _yaml().dump(params, folder / "params.yaml")
    _commit(folder, list(sources))
    print(f"Made a project in {folder}. Run `dvc repro` there.")


def _setting(path: Path | None, project: Path) -> str | None:
    """Relative within the project, so that the project can move."""
    if path is None:
        return None
    path = path.expanduser().resolve()
    if not path.exists():
        raise LeaflabError(f"there is nothing at {path}")
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    return yaml


def _stage_outputs() -> list[str]:
    """DVC deletes these before it runs a stage."""
    stages = _yaml().load(ORIGIN / "dvc.yaml")["stages"].values()
    return [name for stage in stages for name in stage.get("outs", ())]


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        left_out = shutil.ignore_patterns(*MADE_BY_RUNS, BUNDLED.name)
        shutil.copytree(source, target, ignore=left_out, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(source, target)


def _commit(folder: Path, names: list[str]) -> None:
    """`dvc exp run` needs a commit to start from."""

    def git(*words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True)

    nameless = git("var", "GIT_AUTHOR_IDENT").returncode != 0
    author = ["-c", "user.name=leaflab", "-c", "user.email="] * nameless
    commit = [*author, "commit", "-m", "Start a leaflab project", "--", *names]
    for words in (["init"], ["add", "--", *names], commit):
        if (done := git(*words)).returncode:
            reason = " ".join(done.stderr.decode(errors="replace").split())
            raise LeaflabError(f"the files are in {folder}, but git did not commit them: {reason}")
