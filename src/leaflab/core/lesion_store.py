"""Drawn lesion maps, kept on disk by content, whatever format they were drawn in."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, write_bytes, write_text
from leaflab.core.lesions import LesionMap, resized_map
from leaflab.core.records import ListedPhoto
from leaflab.core.workspace import Workspace

Digests = Mapping[str, str | None]

_LONGEST_SIDE = 1536  # well past any network's input, and quick to decode


@dataclass(frozen=True)
class LesionStore:
    folder: Path

    @classmethod
    def open(cls, workspace: Workspace) -> LesionStore:
        return cls(workspace.cache / "lesions")

    def add(self, drawn: LesionMap) -> str:
        """Keeps an upright map of a whole photo, and gives the digest for ListedPhoto.lesions."""
        if (scale := _LONGEST_SIDE / max(drawn.shape)) < 1:
            drawn = resized_map(drawn, [max(1, round(side * scale)) for side in drawn.shape])
        digest, content = digest_of(repr(drawn.shape).encode() + drawn.tobytes()), io.BytesIO()
        Image.fromarray(drawn).save(content, "PNG")
        write_bytes(self._file(digest), content.getvalue())
        return digest

    def map(self, photo: ListedPhoto, shape: Sequence[int]) -> LesionMap | None:
        """At the height and width that `shape` starts with; None for a photo without a mask."""
        if photo.lesions is None:
            return None
        try:
            with Image.open(self._file(photo.lesions)) as stored:
                return resized_map(np.asarray(stored), shape)
        except OSError:
            self._file(photo.lesions).unlink(missing_ok=True)
            raise LeaflabError(
                f"the cached lesion mask of {photo.path} is lost; run again to remake it"
            ) from None

    def remembered(self, inputs: object, make: Callable[[], Digests]) -> Digests:
        """The digests that `make` gives for these inputs, since every run starts by asking."""
        memo = self.folder / f"{digest_of(repr(inputs).encode())}.json"
        try:
            digests: Digests = json.loads(memo.read_bytes())
            if all(self._file(digest).stat().st_size for digest in digests.values() if digest):
                return digests
        except OSError, ValueError:
            pass
        digests = make()
        write_text(memo, json.dumps(digests))
        return digests

    def _file(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest}.png"
