"""What a stage depends on: what dvc.yaml lists, and the code that its script can reach.

The code is found by following imports, so that nobody keeps a list of files.
"""

import ast
import json
import re
from functools import cache, reduce
from operator import getitem
from pathlib import Path

from leaflab.core.files import digest_of, is_junk, walk_files
from leaflab.core.settings import Params, read_params
from leaflab.core.workspace import OWN_NETWORKS

LIBRARY = Path(__file__).parents[1]
_MODULE = re.compile(r"(leaflab|pipeline)(\.\w+)*")
_NETWORKS = LIBRARY.joinpath("models", "networks", "__init__.py").resolve()


def inputs_digest(stage: str, params: Params) -> str:
    """Of the settings and files that dvc.yaml lists for a stage: it changes when DVC reruns it."""
    entry = read_params(Path("dvc.yaml"))["stages"][stage]
    settings = [reduce(getitem, name.split("."), params) for name in entry["params"]]
    files = [digest_of(Path(name).read_bytes()) for name in entry["deps"]]
    return digest_of(json.dumps([settings, files], sort_keys=True, default=str).encode())


def code_digest(file: str | Path) -> str:
    """The same wherever the library is installed, so that a clone reruns nothing."""
    digests = sorted(digest_of(found.read_bytes()) for found in code_reached(Path(file)))
    return digest_of(" ".join(digests).encode())


def code_reached(file: Path) -> set[Path]:
    reached: set[Path] = set()
    waiting = {file.resolve()}
    while waiting:
        reached |= waiting
        used = {used for each in waiting if each.suffix == ".py" for used in _uses(each)}
        if _NETWORKS in waiting:
            used.update(file for file in _contents(OWN_NETWORKS) if file.suffix != ".md")
        waiting = {file.resolve() for file in used} - reached
    return reached


@cache
def _uses(file: Path) -> frozenset[Path]:
    """Modules that are imported or named in a string, and files beside it that are named so.

    Importing a package as a whole counts for all of its modules, since they are found by name.
    """
    try:
        tree = ast.parse(file.read_bytes(), file)
    except SyntaxError:  # the stage that imports it will say so
        return frozenset()
    used: set[Path] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            used.update(_module(node.module, whole=False))
            used.update(*(_module(f"{node.module}.{alias.name}") for alias in node.names))
        elif isinstance(node, ast.Import):
            used.update(*(_module(alias.name) for alias in node.names))
        elif isinstance(node, ast.Constant) and isinstance(text := node.value, str):
            used.update(_module(text) if "." in text else ())
            if (name := text.partition("/")[0]) in _neighbours(file.parent):
                used.update(_contents(file.with_name(name)))
    return frozenset(used)


def _module(name: str, whole: bool = True) -> list[Path]:
    """With the packages above it, but for leaflab's own, which holds the version."""
    if name == "leaflab" or not _MODULE.fullmatch(name):
        return []
    path = (LIBRARY.parent if name.startswith("leaflab") else Path.cwd()) / name.replace(".", "/")
    if path.is_dir():
        files = list(path.glob("*.py" if whole else "__init__.py"))
    else:
        files = list(filter(Path.is_file, [path.with_suffix(".py")]))
    return files and files + _module(name.rpartition(".")[0], whole=False)


@cache
def _neighbours(folder: Path) -> frozenset[str]:
    """Templates, tables and folders of them; a package is reached only by importing it."""
    names = (path.name for path in folder.iterdir() if not (path / "__init__.py").exists())
    return frozenset(name for name in names if not is_junk(name) and name != "__init__.py")


def _contents(path: Path) -> list[Path]:
    if path.is_dir():
        return [path / name for name in walk_files(path)]
    return [path] if path.exists() else []
