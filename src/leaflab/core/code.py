"""The code that a file can run, found by following its imports, so that nobody keeps a list."""

import ast
import re
from functools import cache
from pathlib import Path

from leaflab.core.files import digest_of

LIBRARY = Path(__file__).parents[1]
_MODULE = re.compile(r"(leaflab|pipeline)(\.\w+)*")


@cache
def code_digest(file: str | Path) -> str:
    """The same wherever the library is installed, so that a clone reruns nothing."""
    digests = sorted(digest_of(found.read_bytes()) for found in code_reached(Path(file)))
    return digest_of(" ".join(digests).encode())


def code_reached(file: Path) -> set[Path]:
    reached: set[Path] = set()
    waiting = {file.resolve()}
    while waiting:
        reached |= waiting
        waiting = {used for each in waiting if each.suffix == ".py" for used in _uses(each)}
        waiting -= reached
    return reached


@cache
def _uses(file: Path) -> frozenset[Path]:
    """Modules that are imported or named in a string, and files beside it that are named so.

    Importing a package as a whole counts for all of its modules, since they are found by name.
    """
    used: set[Path] = set()
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.ImportFrom) and node.module:
            used.update(_module(node.module, whole=False))
            used.update(*(_module(f"{node.module}.{alias.name}") for alias in node.names))
        elif isinstance(node, ast.Import):
            used.update(*(_module(alias.name) for alias in node.names))
        elif isinstance(node, ast.Constant) and isinstance(text := node.value, str):
            used.update(_module(text) if "." in text else ())
            if text in _neighbours(file.parent):
                used.update(_contents(file.with_name(text)))
    return frozenset(used)


def _module(name: str, whole: bool = True) -> list[Path]:
    if name == "leaflab" or not _MODULE.fullmatch(name):
        return []
    path = (LIBRARY.parent if name.startswith("leaflab") else Path.cwd()) / name.replace(".", "/")
    if path.is_dir():
        return list(path.glob("*.py" if whole else "__init__.py"))
    return [path.with_suffix(".py")] if path.with_suffix(".py").is_file() else []


@cache
def _neighbours(folder: Path) -> frozenset[str]:
    """Templates, tables and folders of them; a package is reached only by importing it."""
    return frozenset(path.name for path in folder.iterdir() if not (path / "__init__.py").exists())


def _contents(path: Path) -> list[Path]:
    return [file for file in (path, *path.rglob("[!.]*")) if file.is_file()]
