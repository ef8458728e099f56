"""Leaf masks, kept on disk by the photo's content so that each is computed once."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin
from tqdm import tqdm

from leaflab.core.devices import choose_device
from leaflab.core.files import digest_of, write_bytes
from leaflab.core.pixels import Pixels
from leaflab.core.records import ListedPhoto, PhotoFile, read_table
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.masks.stage import LOCATION, TRUSTED, MaskWeights


@dataclass(frozen=True)
class MaskStore:
    folder: Path
    photos: PhotoStore
    weights: MaskWeights | None
    device: str = "auto"  # train.device, which is no part of a mask's key

    @classmethod
    def open(cls, workspace: Workspace, photos: PhotoStore, device: str = "auto") -> MaskStore:
        rows = read_table(workspace.data / "mask-weights.jsonl", MaskWeights)
        # Not all the code that this reaches, or a new field in a record would cost every mask.
        code = [Path(__file__).with_name(name).read_bytes() for name in ("network.py", "cutout.py")]
        method = digest_of(b"".join(code + [row.digest.encode() for row in rows]))[:8]
        folder = workspace.cache / "masks" / f"{photos.folder.name}-{method}"
        return cls(folder, photos, rows[0] if rows else None, device)

    def covers(self, photo: ListedPhoto) -> bool:
        return bool(photo.mask or self.weights)

    def mask(self, photo: PhotoFile) -> Pixels:
        """(height, width) as the photo's pixels, 255 on the leaf. Needs `ensure` first."""
        with Image.open(self._file(photo)) as image:
            return np.asarray(image)

    def verdict(self, photo: PhotoFile) -> str:
        with Image.open(self._file(photo)) as image:
            return str(image.info["verdict"])

    def ensure(self, photos: Iterable[ListedPhoto]) -> None:
        """Make the masks that the cache lacks. The network is loaded only if one needs it."""
        missing = {p.digest: p for p in photos if self.covers(p) and not self._is_whole(p)}
        for photo in missing.values():
            if photo.mask:
                size = self.photos.pixels(photo).shape[1::-1]
                with Image.open(Path(self.photos.locations[photo.source], photo.mask)) as given:
                    self._save(photo, np.asarray(given.convert("L").resize(size)), TRUSTED)
        if self.weights and (rest := [photo for photo in missing.values() if not photo.mask]):
            self._segment(rest, self.weights.network)

    def _is_whole(self, photo: PhotoFile) -> bool:
        try:
            with Image.open(self._file(photo)) as image:
                image.verify()
        except OSError, SyntaxError:
            return False
        return True

    def _segment(self, photos: Sequence[PhotoFile], network: str) -> None:
        from leaflab.masks.cutout import cut_out
        from leaflab.masks.network import BATCH, SaliencyNet, batch_threads

        device = choose_device(self.device)
        net = SaliencyNet(network, Path(self.photos.locations[LOCATION]), device)

        def finish(batch: Sequence[PhotoFile]) -> int:
            pixels = [self.photos.pixels(photo) for photo in batch]
            for photo, values, logits in zip(batch, pixels, net.logits(pixels), strict=True):
                self._save(photo, *cut_out(values, logits))
            return len(batch)

        batches = [photos[start : start + BATCH] for start in range(0, len(photos), BATCH)]
        progress = tqdm(desc="leaf masks", total=len(photos), unit="photo", mininterval=1)
        with progress, batch_threads(device) as map_batches:
            for count in map_batches(finish, batches):
                progress.update(count)

    def _file(self, photo: PhotoFile) -> Path:
        return self.folder / photo.digest[:2] / f"{photo.digest}.png"

    def _save(self, photo: PhotoFile, mask: Pixels, verdict: str) -> None:
        notes, png = PngImagePlugin.PngInfo(), io.BytesIO()
        notes.add_text("verdict", verdict)
        Image.fromarray(mask).save(png, "PNG", pnginfo=notes, compress_level=1)
        write_bytes(self._file(photo), png.getvalue())
