"""Note which weights `train.teacher` stands for today, so that a new teacher reruns training."""

from pathlib import Path

from leaflab.data.digests import digest_of
from leaflab.errors import LeaflabError
from leaflab.files import write_text
from leaflab.settings.base import Params
from leaflab.workspace import Workspace
from pipeline import main


def teacher_file(params: Params, workspace: Workspace) -> Path | None:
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
    file = teacher_file(params, workspace)
    write_text(workspace.data / "teacher.digest", digest_of(file.read_bytes()) if file else "none")


if __name__ == "__main__":
    main(run)
