"""The register stage's quick way out: the same model, and a local store untouched since."""

from dataclasses import dataclass
from pathlib import Path

from leaflab.data.digests import digest_of
from leaflab.data.records import Record
from leaflab.tracking.submission import Submission


class Receipt(Record):
    message: str
    stamps: dict[str, tuple[int, int] | None]  # of the store's files, by path


@dataclass(frozen=True)
class Receipts:
    file: Path

    @classmethod
    def of(cls, submission: Submission, database: Path, cache: Path) -> "Receipts":
        key = digest_of(repr((submission, database)).encode())
        return cls(cache / "registered" / f"{key}.json")

    def standing_message(self) -> str | None:
        if not self.file.exists():
            return None
        receipt = Receipt.load(self.file)
        untouched = all(_stamp(Path(path)) == stamp for path, stamp in receipt.stamps.items())
        return receipt.message if untouched else None

    def keep(self, message: str, *files: Path) -> None:
        Receipt(message=message, stamps={str(file): _stamp(file) for file in files}).save(self.file)


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
