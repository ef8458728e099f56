"""Dates as people write them. Whether 01/02 is in January is never guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta

from leaflab.core.errors import LeaflabError
from leaflab.core.names import folded

When = date | float  # a date, or days since the trial began

_MOST_DAYS = 20_000  # a larger number is a date as a spreadsheet holds it
_SPREADSHEET_ZERO = date(1899, 12, 30)
_TIME = re.compile(r"[ t]\d{1,2}:\d\d.*")
_DAYS = re.compile(
    r"(?:days?|d|da[ipst]|dpi)? ?(-?\d{1,5}(?:[.,]\d{1,2})?) ?(?:days?|d|da[ipst]|dpi)?"
)
_PLAIN_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"))
# In a folder's name, two-digit years would take in plots such as 1-2-10.
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d(?:[-_. 年]\d\d?[-_. 月]\d\d?日?|[01]\d[0-3]\d)"
    r"|\d\d?[-_. ]\d\d?[-_. ](?:19|20)\d\d)(?!\d)"
    r"|^((?:day|da[ipst]|dpi)[ _]?\d+|\d+[ _]?(?:da[ipst]|dpi))$",
    re.IGNORECASE,
)


def split_date(name: str) -> tuple[str, str]:
    """A folder's name without the date in it, and that date."""
    if not (found := _IN_NAME.search(name)):
        return name, ""
    return (name[: found.start()] + name[found.end() :]).strip(" _-"), found[0]


def read_dates(places: Mapping[str, str]) -> dict[str, When]:
    """Each text's date. `places` says where each stands."""
    readings = [{text: _read(text, order) for text in places} for order in _ORDERS]
    for text, place in places.items():
        if all(reading[text] is None for reading in readings):
            raise LeaflabError(
                f"{place}: '{text}' is no date or number of days; write it like 2026-05-31"
            )
    whole = [
        {text: when for text, when in reading.items() if when is not None}
        for reading in readings
        if None not in reading.values()
    ]
    if not whole or whole[0] != whole[-1]:
        text = next(text for text in places if readings[0][text] != readings[1][text])
        raise LeaflabError(
            f"{places[text]}: '{text}' leaves open whether day or month comes first; "
            "write the dates like 2026-05-31"
        )
    if len(examples := {type(when): text for text, when in whole[0].items()}) > 1:
        days, day = examples[float], examples[date]
        raise LeaflabError(f"{places[days]}: '{days}' is a number of days, but '{day}' is a date")
    return whole[0]


def day_of(when: When) -> float:
    return when.toordinal() if isinstance(when, date) else when


def _read(text: str, order: tuple[str, ...]) -> When | None:
    text = _TIME.sub("", folded(text))
    if days := _DAYS.fullmatch(text):
        number = float(days[1].replace(",", "."))
        return _SPREADSHEET_ZERO + timedelta(number) if number > _MOST_DAYS else number
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)
    words = " ".join(re.findall(r"\d+|[a-z]+", text))
    for form in (*_PLAIN_FORMS, *order):
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    return None
