"""`leaflab init`: a new git and DVC project, whose stages call the installed leaflab."""

import argparse
import importlib.util
import shutil
import subprocess
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.files import write_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where the project goes")
    parser.add_argument(
        "--photos", type=Path, nargs="+", help="your folder or zip of photos, or one for each site"
    )
    parser.add_argument("--labels", type=Path, help="your table of labels")
    parser.add_argument("--mirror", type=Path, help="a folder that holds what a run downloads")


def run(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("dvc") is None:
        raise LeaflabError("a project needs DVC and PyTorch: install leaflab's `train` extra")
    if shutil.which("git") is None:
        raise LeaflabError("a project needs git, which is not on the PATH")
    if arguments.labels and not arguments.photos:
        raise LeaflabError("--labels needs --photos, the folder that the table describes")
    from leaflab.projects import safety, template

    folder = arguments.folder.expanduser().resolve()
    photos = [_setting(path, folder) for path in arguments.photos or ()]
    release, files = template.Release.installed(), template.project_files()
    params = template.editable(release.defaults)
    if photos:
        params.update(dataset="own", photos=photos if photos[1:] else photos[0])
    if arguments.labels:
        params["labels"]["file"] = _setting(arguments.labels, folder)
    if arguments.mirror:
        params["mirror"] = _setting(arguments.mirror, folder)
    files["params.yaml"] = template.as_text(params).encode()
    files["dvc.lock"] = template.filled_lock(files["dvc.yaml"].decode()).encode()
    files[template.RECORD] = f"{release.model_dump_json(indent=2)}\n".encode()

    if (folder / "README.md").exists():  # a folder of photos often has one
        del files["README.md"]
    outputs = safety.stage_outputs(template.editable(files["dvc.yaml"].decode())["stages"])
    names = [*files, *outputs, "results/split.csv"]
    taken = [name for name in (*names, "src/leaflab") if (folder / name).exists()]
    above = {above.as_posix() for name in names for above in Path(name).parents}
    taken += [name for name in sorted(above) if (folder / name).is_file()]
    if taken:
        raise LeaflabError(f"{folder} already holds {', '.join(taken)}; nothing was written")
    for name, content in files.items():
        write_bytes(folder / name, content)
    _commit(folder, list(files))
    print(f"Made a project in {folder}. Run `dvc repro` there.")


def _setting(path: Path, project: Path) -> str:
    """Relative within the project, so that the project can move."""
    path = path.expanduser().resolve()
    if not path.exists():
        raise LeaflabError(f"there is nothing at {path}")
    return (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()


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
