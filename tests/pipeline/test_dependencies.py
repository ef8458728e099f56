"""dvc.yaml must list the code that each stage can import, and no other."""

import ast
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
CACHED_STAGES = [name for name, stage in STAGES.items() if not stage.get("always_changed")]
IMPORTED_BY_NAME = {
    "src/leaflab/models/registry.py": "src/leaflab/models/networks",
    "src/leaflab/data/audit/checks.py": "src/leaflab/data/audit/expectations.py",
}


def python_files(path):
    files = path.rglob("*.py") if path.is_dir() else [path]
    return {file for file in files if file.suffix == ".py"}


def imports_of(file):
    names = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    files = {base / f"{n.replace('.', '/')}.py" for n in names for base in (ROOT, ROOT / "src")}
    if folder := IMPORTED_BY_NAME.get(file.relative_to(ROOT).as_posix()):
        files |= python_files(ROOT / folder)
    return {file for file in files if file.is_file()}


def code_reached(stage):
    reached, waiting = set(), {ROOT / "pipeline" / f"{stage}.py", ROOT / "pipeline" / "__init__.py"}
    while waiting:
        reached |= waiting
        waiting = {found for file in waiting for found in imports_of(file)} - reached
    return reached


def names(files):
    """Package markers hold no logic."""
    paths = (file.relative_to(ROOT).as_posix() for file in files)
    return {path for path in paths if not (path.startswith("src/") and "__init__" in path)}


@pytest.mark.parametrize("stage", CACHED_STAGES)
def test_a_stage_depends_on_exactly_the_code_that_it_imports(stage):
    listed = {file for dep in STAGES[stage]["deps"] for file in python_files(ROOT / dep)}
    assert names(listed) == names(code_reached(stage))


@pytest.mark.parametrize("stage", CACHED_STAGES)
def test_a_stage_depends_on_the_templates_beside_its_code(stage):
    deps = [ROOT / dep for dep in STAGES[stage]["deps"]]
    for module in code_reached(stage):
        text = module.read_text(encoding="utf-8")
        for file in module.parent.iterdir():
            if file.suffix != ".py" and f'"{file.name}"' in text and not python_files(file):
                assert any(file.is_relative_to(dep) for dep in deps), file
