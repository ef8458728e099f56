"""Keeping a user's files out of the places that DVC deletes and a run overwrites."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leaflab.core.errors import LeaflabError
from leaflab.core.settings import Params, dotted, read_params
from leaflab.core.workspace import Workspace

PATH_SETTINGS = (
    *("photos", "other_crops", "mirror", "labels.masks", "composite.folder"),
    *("labels.file", "labels.corrections", "labels.names", "split.file"),
)


def stage_outputs(stages: Mapping[str, Any]) -> Iterator[str]:
    for stage in stages.values():
        for out in stage.get("outs", ()):
            yield from [out] if isinstance(out, str) else out


def guard_inputs(params: Params, workspace: Workspace) -> None:
    kept = workspace.keep_edited_split()
    for setting, path in _paths(params, workspace):
        if kept and path == (workspace.root / "results" / "split.csv").resolve():
            raise LeaflabError(f"no input may lie in results/split.csv; set {setting}={kept.name}")
        refuse_written_place(setting, path, workspace)


def refuse_written_place(setting: str, path: Path, workspace: Workspace) -> None:
    outputs = stage_outputs(read_params(Path("dvc.yaml"))["stages"])
    for output in (*outputs, "results/split.csv"):
        # Whatever the case, which macOS and Windows ignore.
        if Path(str(path).lower()).is_relative_to(str(workspace.resolve(output)).lower()):
            raise LeaflabError(
                f"{setting} lies in {output}, which a run overwrites; "
                "copy it to another place, and name that"
            )


def _paths(params: Params, workspace: Workspace) -> Iterator[tuple[str, Path]]:
    """A setting holds one path, a list of them, or a path for each of several names."""
    for name, value in dotted(params).items():
        if name in PATH_SETTINGS or name.rpartition(".")[0] in PATH_SETTINGS:
            for typed in value if isinstance(value, list) else [value]:
                if typed is not None and str(typed).strip():
                    yield name, workspace.resolve(str(typed))
