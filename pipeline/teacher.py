"""Copy the weights that `train.teacher` stands for today, since an alias can move at any time."""

from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.files import write_bytes
from leaflab.core.settings import Params
from leaflab.core.workspace import Workspace
from pipeline import main


def _teacher_file(params: Params, workspace: Workspace) -> Path | None:
    name = params["train"]["teacher"]
    if not name:
        return None
    if name.startswith("models:/"):
        from leaflab.tracking.registry import weights_file

        return weights_file(name)
    file = workspace.resolve(name)
    if file.is_relative_to((workspace.root / workspace.results).resolve()):
        raise LeaflabError(
            f"train.teacher is {name}, which this training would replace; "
            "copy it elsewhere, or name a registered model as models:/<name>@champion"
        )
    if not file.is_file():
        raise LeaflabError(f"train.teacher: there is no file {file}")
    return file


def run(params: Params, workspace: Workspace) -> None:
    file = _teacher_file(params, workspace)
    # DVC can't depend on a file that a setting may leave unset, and warns of an empty one.
    write_bytes(workspace.data / "teacher.safetensors", file.read_bytes() if file else b"none")


if __name__ == "__main__":
    main(run)
