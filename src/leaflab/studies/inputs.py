"""What the project's own stages depend on, for a study's stages to depend on in turn.

It is read from the project's dvc.yaml, so that the two pipelines can't drift apart.
"""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from leaflab.core.files import digest_of
from leaflab.core.settings import Params
from leaflab.core.workspace import Workspace


@dataclass(frozen=True)
class StageInputs:
    stages: Params  # of the project's dvc.yaml
    workspace: Workspace  # of the study, once its stages that always run have run

    def of(self, names: Sequence[str], params: Params) -> dict[str, Any]:
        """Settings and digests of files. What the study's other stages write is left to DVC."""
        inputs: dict[str, Any] = {}
        for stage in (self.stages[name] for name in names):
            for key in stage.get("params", ()):
                path = [Template(part).substitute(params) for part in key.split(".")]
                inputs[".".join(path)] = functools.reduce(operator.getitem, path, params)
            for name in stage["deps"]:
                if file := self._locate(name):
                    inputs[name] = _digest(file)
        return inputs

    def _locate(self, name: str) -> Path | None:
        for stage in self.stages.values():
            if any(Path(name).is_relative_to(out) for out in stage.get("outs", ())):
                fetched = self.workspace.data / Path(name).relative_to("data")
                return fetched if stage.get("always_changed") else None
        return self.workspace.root / name


def _digest(path: Path) -> str:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    sources = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
    return digest_of(b"".join(file.name.encode() + file.read_bytes() for file in sources))
