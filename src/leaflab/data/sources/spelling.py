"""Words that people spell in several ways and mean as one."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

PART_NAMES: dict[str, Literal["train", "val", "test"]] = {
    **dict.fromkeys(("train", "training", "train set", "训练", "训练集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "val set", "dev", "验证", "验证集"), "val"),
    **dict.fromkeys(("test", "testing", "test set", "测试", "测试集"), "test"),
}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def tidy(text: str) -> str:
    """As it reads: without stray or invisible spaces, and with accents in one form."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def folded(text: str) -> str:
    """Equal for spellings that differ only in case, width, spaces or underscores."""
    return tidy(unicodedata.normalize("NFKC", text).casefold().replace("_", " "))


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Each text, with the commonest spelling of the same word."""
    counts = Counter(texts)
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], tidy(text))):
        usual.setdefault(folded(text), tidy(text))
    return {text: usual[folded(text)] for text in counts}
