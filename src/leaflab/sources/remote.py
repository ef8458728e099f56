"""A public source as a folder on this machine: the mirror's copy, or a download in the cache."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.workspace import Workspace
from leaflab.sources.archives import BrokenArchive, building, unzip
from leaflab.sources.transfer import DownloadFailed, download


@dataclass(frozen=True)
class Download:
    url: str
    saved_as: str | None = None  # None for a zip; files with the same path are joined
    sha256: str | None = None
    spare_url: str | None = None  # the same file, should `url` fail


@dataclass(frozen=True)
class Source:
    name: str  # its folder in a mirror
    downloads: Sequence[Download]
    holds: Sequence[str] = ()  # the paths that it must have, and all that is kept of a zip
    check: Callable[[Path], object] | None = None  # raises ValueError for a damaged folder
    otherwise: str = ""  # how to do without it


@dataclass(frozen=True)
class Locator:
    workspace: Workspace
    mirror: Path | None

    @classmethod
    def open(cls, workspace: Workspace, mirror: str | None) -> Locator:
        return cls(workspace, workspace.resolve(mirror) if mirror else None)

    def available(self, source: Source) -> bool:
        return self.mirror is None or (self.mirror / source.name).exists()

    def folder(self, source: Source) -> Path:
        """With a mirror, nothing is ever downloaded."""
        if self.mirror is None:
            return self._downloaded(source)
        if not self.mirror.is_dir():
            raise LeaflabError(f"mirror: there is no folder {self.mirror}")
        folder = self.mirror / source.name
        for path in (folder / inner for inner in source.holds or [""]):
            if not path.exists():
                raise LeaflabError(f"the mirror lacks {path}. {_advice(source)}")
        return folder

    def _downloaded(self, source: Source) -> Path:
        pin = digest_of(repr((source.downloads, source.holds)).encode())[:8]
        target = self.workspace.cache / "downloads" / f"{source.name}-{pin}"
        with building(target) as scratch:
            if scratch:
                _fill(scratch, source, target.with_name(f".parts-{target.name}"))
        return target


def _fill(folder: Path, source: Source, parts: Path) -> None:
    """`parts` outlives an interruption, so that nothing that has arrived is fetched again."""
    try:
        for item, part in zip(source.downloads, _fetched(source, parts), strict=True):
            if item.saved_as is None:
                unzip(part, folder, lambda path: _kept(path, source.holds))
                continue
            (folder / item.saved_as).parent.mkdir(parents=True, exist_ok=True)
            with part.open("rb") as content, (folder / item.saved_as).open("ab") as joined:
                shutil.copyfileobj(content, joined)
        if missing := [path for path in source.holds if not (folder / path).exists()]:
            raise ValueError(f"it holds no {missing[0]}")
        if source.check:
            source.check(folder)
    except (DownloadFailed, BrokenArchive, ValueError) as error:
        if not isinstance(error, DownloadFailed):
            shutil.rmtree(parts)
        raise LeaflabError(f"cannot download {source.name} ({error}). {_advice(source)}") from None
    shutil.rmtree(parts)


def _fetched(source: Source, parts: Path) -> list[Path]:
    import requests
    from tqdm import tqdm

    files, many, use_spare = [], len(source.downloads) > 4, False
    with requests.Session() as session:
        for number, item in enumerate(tqdm(source.downloads, source.name, disable=not many)):
            files.append(parts / f"{source.name}-{number}")
            if not (use_spare and item.spare_url):
                try:
                    download(session, item.url, files[-1], item.sha256, not many)
                    continue
                except DownloadFailed:
                    if not item.spare_url:
                        raise
                    use_spare = True  # a host that failed once is not asked for each further file
            download(session, item.spare_url, files[-1], item.sha256, not many)
    return files


def _kept(path: PurePosixPath, holds: Sequence[str]) -> PurePosixPath | None:
    """The path without the top folder that GitHub adds, if it is one that is read."""
    for inner in (path, PurePosixPath(*path.parts[1:])):
        if any(inner.is_relative_to(wanted) for wanted in holds):
            return inner
    return None


def _advice(source: Source) -> str:
    first = source.downloads[0]
    count = len(source.downloads)
    what = first.url + (f" and {count - 1} more (see docs/datasets.md)" if count > 1 else "")
    where = PurePosixPath("FOLDER", source.name, *source.holds[:1])
    return (
        f"Run `leaflab gather FOLDER` on a host with internet, or get {what} and "
        f"{'save' if first.saved_as else 'unpack'} to give {where}; then set mirror=FOLDER."
        f" {source.otherwise}".rstrip()
    )
