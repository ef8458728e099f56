"""Words and file names that people spell in several ways and mean as one."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Literal
from urllib.parse import unquote

PART_NAMES: dict[str, Literal["train", "val", "test"]] = {
    **dict.fromkeys(("train", "training", "train set", "训练", "训练集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "val set", "dev", "验证", "验证集"), "val"),
    **dict.fromkeys(("test", "testing", "test set", "测试", "测试集"), "test"),
}
# Marks between words, and at the end. Those between digits count: 1.5 is not 15, nor A- A.
_SEPARATORS = re.compile(r"[.,;:!。]+$|(?<=\D)[ .,–-]+(?=\w)|(?<=\d)[ .,–-]+(?=[^\W\d])|[()]")
_ADDRESS = re.compile(r"(?:.*\?d=|\w+://|/data/(?=upload/))([^?]*)(?:\?.*)?")
_MOST_NAMED = 20
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def tidy(text: str) -> str:
    """As it reads: without stray or invisible spaces, and with accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def folded(text: str) -> str:
    """Equal for spellings that differ only in case, width, spaces or underscores."""
    return tidy(unicodedata.normalize("NFKC", text).casefold().replace("_", " "))


@lru_cache(4096)
def class_key(name: str) -> str:
    """Equal for spellings of one class: `Leaf spot`, `leaf-spot.` and `LeafSpot`."""
    return _SEPARATORS.sub("", folded(name)).strip() or folded(name)


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Each class name, with the commonest spelling of the same class."""
    counts = Counter(texts)
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], len(tidy(text)), tidy(text))):
        usual.setdefault(class_key(text), tidy(text))
    return {text: usual[class_key(text)] for text in counts}


def display_names(classes: Sequence[str]) -> dict[str, str]:
    """Each class as people would write it: `Tomato___Early_blight` is `Early blight`.

    The crop stays where there are several. A name without underscores stays as it was typed.
    """
    crops = {name.partition("___")[0] for name in classes if "___" in name}

    def shown(name: str) -> str:
        crop, _, disease = name.rpartition("___")
        words = tidy(disease.replace("_", " "))
        if crop and len(crops) > 1:
            return f"{tidy(crop.replace('_', ' '))}: {words}"
        return words[:1].upper() + words[1:] if "_" in name and words else name

    names = {name: shown(name) for name in classes}
    uses = Counter(names.values())
    return {name: text if uses[text] == 1 else name for name, text in names.items()}


def some(items: Iterable[object], most: int = _MOST_NAMED, between: str = ", ") -> str:
    """For a message: all of them, or the first few and how many more there are."""
    texts = list(map(str, items))
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return between.join(texts[:most]) + more


def _parts(path: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", path.replace("\\", "/").casefold())
    return tuple(part for part in map(tidy, text.split("/")) if part not in ("", "."))


def _as_uploaded(parts: tuple[str, ...]) -> tuple[str, ...]:
    """A file's name as Label Studio keeps it, without the eight digits that it puts in front."""
    name = re.sub(r"^[0-9a-f]{8}-", "", parts[-1]) if parts else ""
    return (re.sub(r"[^-\w.]", "", name.replace(" ", "_")),)


class PhotoFinder:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = frozenset(paths)

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, ...], set[str]], ...]:
        whole, endings, uploaded = defaultdict(set), defaultdict(set), defaultdict(set)
        for path in self._paths:
            parts = _parts(path)
            uploaded[_as_uploaded(parts)].add(path)
            for form in (parts, (*parts[:-1], posixpath.splitext(parts[-1])[0])):
                whole[form].add(path)
                for start in range(len(form)):
                    endings[form[start:]].add(path)
        return whole, endings, uploaded

    def find(self, written: str) -> list[str]:
        """The photos that fit. `written` may lack folders or the extension, or be an address."""
        if (plain := written.replace("\\", "/")) in self._paths:
            return [plain]
        found = self._by_path(_parts(written))
        if found or not (address := _ADDRESS.fullmatch(plain)):
            return found
        parts = _parts(unquote(address[1]))
        _, endings, uploaded = self._index
        if "upload" in parts:
            return sorted(endings.get(parts[-1:]) or uploaded.get(_as_uploaded(parts), set()))
        # A server's folders need not be those on this machine.
        tails = (endings.get(parts[start:]) for start in range(len(parts)))
        return self._by_path(parts) or sorted(next(filter(None, tails), ()))

    def _by_path(self, parts: tuple[str, ...]) -> list[str]:
        whole, endings, _ = self._index
        if fitting := whole.get(parts) or endings.get(parts):
            return sorted(fitting)
        tails = (parts[start:] for start in range(1, len(parts)))
        return next((sorted(whole[tail]) for tail in tails if tail in whole), [])
