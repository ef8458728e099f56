"""The owner's words: a table that gives classes a display name and advice, in any language."""

import re
from pathlib import Path

from leaflab.core.errors import LeaflabError
from leaflab.core.names import display_names, folded, some
from leaflab.core.tables import read_rows
from leaflab.inference.model_info import ModelInfo

# By language ("" for every language), then by class, then "name" and "advice".
Words = dict[str, dict[str, dict[str, str]]]

WORDS_HELP = "a CSV or Excel table with the columns class, name, advice and language"

_HEADINGS = {
    "class": ("class", "disease", "label", "类别", "病害"),
    "language": ("language", "lang", "语言"),
    "name": ("name", "display name", "名称"),
    "advice": ("advice", "建议"),
}
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?")


def read_words(table: Path | None, info: ModelInfo) -> Words:
    """A row may also name the crop, which the page shows as its title."""
    if table is None:
        return {}
    names = [info.crop or info.dataset, *info.classes]
    known = {folded(shown): name for name, shown in display_names(info.classes).items()}
    known |= {folded(name): name for name in names}
    words: Words = {}
    faults = []
    for row in read_rows(table, _HEADINGS, ["class"]):
        name = known.get(folded(row.cells["class"]))
        language = folded(row.cells.get("language", "")).replace(" ", "-")
        texts = {
            column: row.cells[column] for column in ("name", "advice") if row.cells.get(column)
        }
        if name is None:
            faults.append(f"{row.place}: the model has no class '{row.cells['class']}'")
        elif language and not _LANGUAGE_CODE.fullmatch(language):
            faults.append(f"{row.place}: '{language}' is no language code such as en, zh or pt-BR")
        elif texts and words.setdefault(language, {}).setdefault(name, texts) != texts:
            faults.append(f"{row.place}: an earlier row has other words for '{name}'")
    if faults:
        listed = some(faults, between="\n")
        raise LeaflabError(f"{listed}\nThe table may name: {', '.join(names)}")
    if not words:
        raise LeaflabError(f"{table} has no text under the headings 'name' or 'advice'")
    return words
