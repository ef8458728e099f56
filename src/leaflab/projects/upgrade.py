"""What it takes to bring a project up to the installed leaflab, as steps that can be shown first.

Each step can be repeated, and the record is written last, so an upgrade that was cut off goes on.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from leaflab import __version__
from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, walk_files, write_bytes, write_text
from leaflab.core.settings import parse_params, read_params
from leaflab.core.workspace import SPLIT_NOTE
from leaflab.projects import template
from leaflab.projects.merge import Merge
from leaflab.projects.template import RECORD, Release, text_digest
from leaflab.split.record import keep_last_split, record_name

FIRST_RELEASE = Path(__file__).with_name("0.1.0.json")  # its projects hold no record
LIBRARY_COPY = "src/leaflab"
LINE_LISTS = (".gitignore", ".dvcignore", ".gitattributes", ".dvc/.gitignore")


class Step(NamedTuple):
    words: str  # empty for one that is not worth telling
    do: Callable[[], object]
    files: tuple[str, ...] = ()  # for git to add


class Upgrade:
    def __init__(self, root: Path) -> None:
        if not (root / "params.yaml").is_file():
            raise LeaflabError(f"there is no params.yaml in {root}; name the project's folder")
        if not any(
            (root / name).exists() for name in (RECORD, LIBRARY_COPY, "pipeline/teacher.py")
        ):
            raise LeaflabError(
                f"{root} is no leaflab project: it has no {RECORD} or {LIBRARY_COPY}"
            )
        self.root = root
        try:
            self.old = Release.load(root / RECORD if (root / RECORD).exists() else FIRST_RELEASE)
        except ValueError:
            raise LeaflabError(f"{RECORD} is damaged; `git restore {RECORD}` mends it") from None
        if Version(self.old.version) > Version(__version__):
            raise LeaflabError(f"this project needs leaflab {self.old.version}, not {__version__}")
        self.kept = f"kept-from-{self.old.version}"
        # Git brings the files of leaflab's own repository up to date.
        self.is_clone = (root / LIBRARY_COPY / "projects").is_dir() and not (root / RECORD).exists()

    def steps(self) -> list[Step]:
        if self.is_clone:
            defaults = template.committed_text() or template.default_text()
            return [*self._settings(defaults), *self._results()]
        new = Release.installed()
        steps = [*self._results(), *self._settings(new.defaults), *self._files(new)]
        if new != self.old:
            steps.append(Step("", partial(new.save, self.root / RECORD), (RECORD,)))
        return steps

    def _settings(self, defaults: str) -> Iterator[Step]:
        read_params(self.root / "params.yaml")  # for its plain errors
        current = (self.root / "params.yaml").read_text("utf-8-sig")
        merge = Merge(self.old.defaults, current, defaults)
        if merge.drops_a_value:
            backup = self._free(f"{self.kept}/params.yaml", current.encode())
            yield self._write(backup, current.encode(), f"keep a copy of params.yaml as {backup}")
        if merge.changes:
            words = "\n    ".join(["update params.yaml, keeping your values:", *merge.changes])
            yield self._write("params.yaml", merge.text.encode(), words)
        if (self.root / "data" / "split.jsonl").exists() and not (self.root / RECORD).exists():
            params = parse_params(merge.text)
            if (name := record_name(params)) and not (self.root / name).parent.exists():
                words = f"record each photo's part in {name}, so that it keeps it"
                yield Step(words, partial(keep_last_split, self.root, params), (name,))

    def _files(self, new: Release) -> Iterator[Step]:
        files = template.project_files()
        for name, content in files.items():
            file = self.root / name
            found = text_digest(file.read_bytes()) if file.exists() else None
            if found == new.files[name] or (found and self.old.files.get(name) == new.files[name]):
                continue
            if found is None or found == self.old.files.get(name):
                yield self._write(name, content, f"{'replace' if found else 'add'} {name}")
            elif name in LINE_LISTS:
                lines = file.read_bytes().splitlines()
                # Later lines win, so the user's stay last.
                lines[:0] = [line for line in content.splitlines() if line not in lines]
                yield self._write(name, b"\n".join([*lines, b""]), f"add lines to {name}")
            elif name != "README.md":
                beside = self._free(f"{name}.new", content)
                words = f"leave {name} as you edited it: YOU NEED TO merge {beside} into it"
                yield self._write(beside, content, words)._replace(files=())
        yield from self._retired([name for name in self.old.files if name not in files])
        if new.files["dvc.yaml"] != self.old.files["dvc.yaml"]:
            lock = self.root / "dvc.lock"
            known = lock.read_text("utf-8") if lock.exists() else ""
            filled = template.filled_lock(files["dvc.yaml"].decode(), known)
            yield self._write("dvc.lock", filled.encode(), "")

    def _retired(self, names: list[str]) -> Iterator[Step]:
        """The first release copied the library into each project, where it would hide this one."""
        library = self.root / LIBRARY_COPY
        if f"{LIBRARY_COPY}/__init__.py" in names and library.is_dir():
            names = sorted({*names, *(f"{LIBRARY_COPY}/{name}" for name in walk_files(library))})
        names = [name for name in names if (self.root / name).is_file()]
        for name in names:
            content = (self.root / name).read_bytes()
            if text_digest(content) == self.old.files.get(name):
                continue
            kept = self._free(f"{self.kept}/{name}", content)
            yield self._write(kept, content, f"move your {name} to {kept}, where it has no effect")
            if Path(name).match("models/networks/[!_]*.py"):
                for old, new in self.old.moved.items():
                    content = re.sub(rb"\b%s\b" % re.escape(old.encode()), new.encode(), content)
                own = self._free(f"networks/{Path(name).name}", content)
                yield self._write(own, content, f"add your network as {own}, with today's imports")
        if names:
            folders = ", ".join(sorted({"/".join(name.split("/")[:2]) for name in names}))
            words = f"remove what the installed leaflab replaces: {folders}"
            yield Step(words, partial(self._remove, names), tuple(names))

    def _results(self) -> Iterator[Step]:
        """The first release left results/split.csv to DVC, whose lock tells if it was edited."""
        table, lock = self.root / "results" / "split.csv", self.root / "dvc.lock"
        if table.exists() and lock.exists() and not table.with_name(SPLIT_NOTE).exists():
            content = table.read_bytes()
            if (
                hashlib.md5(content, usedforsecurity=False).hexdigest().encode()
                in lock.read_bytes()
            ):
                yield Step("", partial(write_text, table.with_name(SPLIT_NOTE), digest_of(content)))

    def _write(self, name: str, content: bytes, words: str) -> Step:
        return Step(words, partial(write_bytes, self.root / name, content), (name,))

    def _free(self, name: str, content: bytes) -> str:
        """A name under which nothing else would be overwritten."""
        while (self.root / name).exists() and (self.root / name).read_bytes() != content:
            name = Path(name).with_stem(f"{Path(name).stem}_2").as_posix()
        return name

    def _remove(self, names: list[str]) -> None:
        folders = {self.root / folder for name in names for folder in Path(name).parents[:-1]}
        for name in names:
            (self.root / name).unlink()
        for folder in sorted(folders, reverse=True):
            for compiled in folder.glob("__pycache__/*.pyc"):
                compiled.unlink()
            for each in (folder / "__pycache__", folder):
                if each.is_dir() and not any(each.iterdir()):
                    each.rmdir()
