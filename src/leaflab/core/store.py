"""Decoded photos, kept on disk by content so that each is decoded once."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leaflab.core import pixels as decoding
from leaflab.core.code import code_digest
from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of, write_bytes
from leaflab.core.pixels import DECODING_MEMORY, Pixels, load_photo
from leaflab.core.records import PhotoFile
from leaflab.core.workspace import Workspace


@dataclass(frozen=True)
class PhotoStore:
    folder: Path
    locations: dict[str, str]
    photo_size: int

    @classmethod
    def open(
        cls, workspace: Workspace, photo_size: int, locations: Mapping[str, Path] | None = None
    ) -> PhotoStore:
        """`locations` are a listing's; in a project, the fetch stage has written them."""
        if locations is None:
            locations = json.loads((workspace.data / "locations.json").read_bytes())
        decoder = code_digest(decoding.__file__)[:8]
        folders = {source: str(folder) for source, folder in locations.items()}
        return cls(workspace.cache / "pixels" / f"{photo_size}-{decoder}", folders, photo_size)

    def file(self, photo: PhotoFile) -> Path:
        return Path(self.locations[photo.source], photo.path)

    def pixels(self, photo: PhotoFile) -> Pixels:
        cached = self.folder / photo.digest[:2] / f"{photo.digest}.npy"
        with suppress(OSError, ValueError, EOFError):  # not there yet, or cut off
            stored: Pixels = np.load(cached)
            return stored
        file = self.file(photo)
        pixels = load_photo(file, self.photo_size)
        with DECODING_MEMORY.taking(file.stat().st_size):
            if digest_of(file.read_bytes()) != photo.digest:
                raise LeaflabError(f"{file} changed during the run; run again")
        array = io.BytesIO()
        np.save(array, pixels)
        write_bytes(cached, array.getvalue())
        return pixels
