"""Keeping a user's files out of the way of DVC, which deletes outputs, and git, which stashes."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import Params, dotted, read_params
from leaflab.core.workspace import Workspace

PHOTO_SETTINGS = ("photos", "mirror", "labels.masks", "composite.folder")
TABLE_SETTINGS = ("labels.file", "labels.corrections", "labels.names", "split.file")


def stage_outputs(stages: Mapping[str, Any]) -> Iterator[str]:
    for stage in stages.values():
        for out in stage.get("outs", ()):
            yield from [out] if isinstance(out, str) else out


def guard_inputs(params: Params, workspace: Workspace) -> None:
    kept = workspace.keep_edited_split()
    for setting, path in _paths(params, (*PHOTO_SETTINGS, *TABLE_SETTINGS), workspace):
        if kept and path == (workspace.root / "results" / "split.csv").resolve():
            raise LeaflabError(f"no input may lie in results/split.csv; set {setting}={kept.name}")
        refuse_written_place(setting, path, workspace)
    for _, path in _paths(params, PHOTO_SETTINGS, workspace):
        hide_from_git(path, workspace.root)


def refuse_written_place(setting: str, path: Path, workspace: Workspace) -> None:
    outputs = stage_outputs(read_params(Path("dvc.yaml"))["stages"])
    for output in (*outputs, "results/split.csv"):
        # Whatever the case, which macOS and Windows ignore.
        if Path(str(path).lower()).is_relative_to(str(workspace.resolve(output)).lower()):
            raise LeaflabError(
                f"{setting} lies in {output}, which a run overwrites; "
                "copy it to another place, and name that"
            )


def hide_from_git(path: Path, project: Path) -> None:
    """.gitignore knows photos by their endings; this covers all else in a folder of photos."""
    if project not in path.parents:
        return
    command = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
    found = subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8")
    if found.returncode:
        return
    name, prefix = found.stdout.splitlines()
    line = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", prefix + path.relative_to(project).as_posix())
    exclude = project / name
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a+", encoding="utf-8", errors="surrogateescape") as lines:
        lines.seek(0)
        if line not in lines.read().splitlines():
            lines.write(f"\n{line}\n")


def _paths(
    params: Params, settings: tuple[str, ...], workspace: Workspace
) -> Iterator[tuple[str, Path]]:
    """A setting holds one path, a list of them, or a path for each of several names."""
    for name, value in dotted(params).items():
        if name in settings or name.rpartition(".")[0] in settings:
            for typed in value if isinstance(value, list) else [value]:
                if typed is not None and str(typed).strip():
                    yield name, workspace.resolve(str(typed))
