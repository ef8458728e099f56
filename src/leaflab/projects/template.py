"""The files that a project is made of, and the record of them that `leaflab upgrade` goes by."""

import io
import json
import subprocess
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from leaflab import __version__
from leaflab.core.files import digest_of
from leaflab.core.records import Record
from leaflab.core.settings import dotted, parse_params
from leaflab.projects.safety import stage_outputs

HERE = Path(__file__).parent
# A wheel carries the repository's files in the package; an editable install has them around it.
BUNDLED = HERE / "files"
ORIGIN = BUNDLED if BUNDLED.is_dir() else HERE.parents[2]
SHARED = (
    *(".dvc/.gitignore", ".dvc/config", ".dvcignore", ".gitattributes"),
    *("constraints.txt", "dvc.yaml", "networks/README.md", "pipeline/*.py"),
)
REPOSITORY_ONLY = b"\n# leaflab's own repository"  # the rest of .gitignore
RECORD = ".leaflab.json"


class Release(Record):
    """What leaflab gave a project, so that a user's edits can be told from it."""

    version: str
    files: dict[str, str]  # each one's digest
    defaults: str  # params.yaml
    moved: dict[str, str] = {}  # modules that a user's network may import, and their names today

    @classmethod
    def installed(cls) -> Release:
        digests = {name: text_digest(content) for name, content in project_files().items()}
        return cls(version=__version__, files=digests, defaults=default_text())


def text_digest(content: bytes) -> str:
    """Other line ends are no edit."""
    return digest_of(content.replace(b"\r\n", b"\n"))


def project_files() -> dict[str, bytes]:
    """All but params.yaml, dvc.lock and the record."""
    files = sorted(file for pattern in SHARED for file in ORIGIN.glob(pattern))
    return {
        **{file.relative_to(ORIGIN).as_posix(): file.read_bytes() for file in files},
        ".gitignore": (ORIGIN / ".gitignore").read_bytes().partition(REPOSITORY_ONLY)[0],
        # `dvc exp apply` deletes the ignored files in a folder of which git tracks nothing.
        "studies/.gitignore": b"*/\n",
        "README.md": (HERE / "project-readme.md").read_bytes(),
        "requirements.txt": f"-c constraints.txt\n{_requirement()}\n".encode(),
    }


def default_params() -> dict[str, Any]:
    return parse_params(default_text())


def default_text() -> str:
    """In a clone, `-S` changes params.yaml, so the committed one counts, if it is as complete."""
    working = (ORIGIN / "params.yaml").read_text("utf-8")
    committed = committed_text() or working
    if committed == working:
        return working
    old, new = (
        {name for name in dotted(parse_params(text)) if not name.startswith("gates.")}
        for text in (committed, working)
    )
    return committed if old == new else working


def committed_text() -> str:
    if not (ORIGIN / ".git").exists():
        return ""
    command = ["git", "show", "HEAD:params.yaml"]
    return subprocess.run(command, cwd=ORIGIN, capture_output=True, encoding="utf-8").stdout


def filled_lock(pipeline: str, lock: str = "") -> str:
    """dvc.lock with blank hashes, since `dvc exp run` warns of each output that has none."""
    stages, locked = parse_params(pipeline)["stages"], editable(lock or "schema: '2.0'")
    for name, stage in stages.items():
        entry = locked.setdefault("stages", {}).setdefault(name, {"cmd": "not run yet"})
        known = [out["path"] for out in entry.get("outs", ())]
        for path in stage_outputs({name: stage}):
            if path not in known:
                entry.setdefault("outs", []).append({"path": path, "hash": "md5", "md5": "0" * 32})
    return as_text(locked)


def editable(text: str) -> Any:
    """YAML that keeps its comments, quotes and layout."""
    return _yaml().load(text)


def as_text(content: Any) -> str:
    text = io.StringIO()
    _yaml().dump(content, text)
    return text.getvalue()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def _requirement() -> str:
    """Never the bare name, under which a package index may hold anything."""
    if ORIGIN != BUNDLED:
        return f"leaflab[train] @ {ORIGIN.as_uri()}"
    source = json.loads(distribution("leaflab").read_text("direct_url.json") or "{}")
    if not source:
        wheel = f"./leaflab-{__version__}-py3-none-any.whl[train]"
        return f"{wheel}  # put the wheel that you installed beside this file"
    address = source["url"]
    if vcs := source.get("vcs_info"):
        address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
    if folder := source.get("subdirectory"):
        address += f"#subdirectory={folder}"
    elif digest := source.get("archive_info", {}).get("hashes", {}).get("sha256"):
        address += f"#sha256={digest}"
    return f"leaflab[train] @ {address}"
