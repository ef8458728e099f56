"""Which photos a file name in a table can mean."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from leaflab.data.sources.spelling import tidy


def _parts(path: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", path.replace("\\", "/").casefold())
    return tuple(part for part in map(tidy, text.split("/")) if part not in ("", "."))


class PhotoFinder:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = frozenset(paths)

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, ...], set[str]], ...]:
        whole, endings = defaultdict(set), defaultdict(set)
        for path in self._paths:
            parts = _parts(path)
            for form in (parts, (*parts[:-1], posixpath.splitext(parts[-1])[0])):
                whole[form].add(path)
                for start in range(len(form)):
                    endings[form[start:]].add(path)
        return whole, endings

    def find(self, written: str) -> list[str]:
        """The photos that fit. `written` may lack folders or the extension, or be absolute."""
        if (plain := written.replace("\\", "/")) in self._paths:
            return [plain]
        whole, endings = self._index
        parts = _parts(written)
        if fitting := whole.get(parts) or endings.get(parts):
            return sorted(fitting)
        tails = (parts[start:] for start in range(1, len(parts)))
        return next((sorted(whole[tail]) for tail in tails if tail in whole), [])
