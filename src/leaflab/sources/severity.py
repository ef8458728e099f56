"""Severity as people write it, turned into grades. Its unit and order are never guessed."""

import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from leaflab.core.errors import LeaflabError
from leaflab.core.names import folded, some
from leaflab.core.records import Severity
from leaflab.sources.stage import SeveritySettings

_NUMBER = re.compile(r"(\d+(?:[.,]\d*)?(?:e[-+]?\d{1,2})?|[.,]\d+) ?(%)?")
_NAMED_GRADE = re.compile(r"(?:(?:grade|level|severity|score)[ -]?)?(\d+|[ivx]+)(?: ?级)?")
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_WORDS = re.compile(
    r"(very )?(none|low|medium|high|mild|slight|moderate|severe|serious|[轻中重]度?|一般|严重)"
)
_MISSING = frozenset({"", "na", "n/a", "nan", "null", "-", "?"})
_NO_LESIONS = frozenset({"0", "none", "healthy", "无"})
_MOST_GRADES = 21

Grading = tuple[Severity, dict[str, int]]


def grade_of_share(share: float, limits: Sequence[float]) -> int:
    return sum(share > limit for limit in limits)


def share_scale(unit: str, limits: Sequence[float]) -> Severity:
    grades = [str(grade) for grade in range(len(limits) + 1)]
    return Severity.model_validate({"grades": grades, "unit": unit, "limits": limits})


def looks_like_severity(text: str) -> bool:
    number = _grade_number(text)
    return number <= 100 if number is not None else bool(_WORDS.fullmatch(folded(text)))


def read_severity(
    places: Mapping[str, str],
    of_healthy: Collection[str],
    of_diseased: Collection[str],
    settings: SeveritySettings,
) -> Grading | None:
    """The scale, and the grade of each text that gives one.

    `places` says where each text stands; the other two hold the texts that such photos have.
    """
    missing = _MISSING
    if settings.order:  # which need not name the grade that is put in front for healthy leaves
        of_no_disease = _NO_LESIONS - set(map(folded, of_diseased))
        missing = (missing | of_no_disease) - set(map(folded, settings.order))
    places = {text: place for text, place in places.items() if folded(text) not in missing}
    if not places:
        return None
    if settings.order:
        scale, grades = _in_declared_order(places, settings.order, settings.unit)
    elif settings.unit in ("fraction", "percent") or any("%" in folded(text) for text in places):
        return _as_shares(places, settings)
    else:
        says_so = all(_number(text) is None for text in places)  # as `grade 3` and `III` do
        scale, grades = _as_numbered_grades(places, declared=settings.unit == "grade" or says_so)

    # Healthy leaves need grade 0 to themselves: "healthy, mild" would be no answer.
    healthy, diseased = (
        {grades.get(text) for text in texts} for texts in (of_healthy, of_diseased)
    )
    lowest_is_none = folded(scale.grades[0]) in _NO_LESIONS or 0 in healthy - diseased
    if healthy and not lowest_is_none:
        none = "0" if _NAMED_GRADE.fullmatch(folded(scale.grades[0])) else "none"
        scale = Severity(grades=(none, *scale.grades), unit="grade")
        grades = {text: grade + 1 for text, grade in grades.items()}
    return scale, grades


def _refuse(places: Mapping[str, str], texts: Collection[str], fault: str) -> None:
    if texts:
        first, *others = sorted(texts)
        likewise = some(f"'{text}' ({places[text]})" for text in others)
        more = f". The same goes for {likewise}" if others else ""
        raise LeaflabError(f"{places[first]}: severity '{first}' {fault}{more}")


def _in_declared_order(
    places: Mapping[str, str], order: Sequence[str], unit: str | None
) -> Grading:
    ranks = {folded(name): rank for rank, name in enumerate(order)}
    if unit not in (None, "grade"):
        raise LeaflabError(
            f"labels.severity.order lists grades, but labels.severity.unit is {unit}"
        )
    if len(ranks) < len(order):
        raise LeaflabError("labels.severity.order names a grade twice")
    unknown = [text for text in places if folded(text) not in ranks]
    _refuse(places, unknown, f"is not in labels.severity.order ({', '.join(order)})")
    return Severity(grades=tuple(order), unit="grade"), {t: ranks[folded(t)] for t in places}


def _number(text: str) -> Decimal | None:
    # No severity reaches 1,000, so a comma can only be a decimal one.
    match = _NUMBER.fullmatch(folded(text))
    return Decimal(match[1].replace(",", ".")) if match else None


def _as_shares(places: Mapping[str, str], settings: SeveritySettings) -> Grading:
    unit = settings.unit or "percent"
    whole = 100 if unit == "percent" else 1
    # The phone notebook writes a grade so, since a bare 2 would be 2 %.
    names = {f"grade {grade}": grade for grade in range(len(settings.limits) + 1)}
    named = {text: names[folded(text)] for text in places if folded(text) in names}
    places = {text: place for text, place in places.items() if text not in named}
    signed = [text for text in places if "%" in folded(text)]
    if unit != "percent":
        _refuse(places, signed, f"is a percentage; labels.severity.unit is {unit}")
    numbers = {t: n for t in places if (n := _number(t)) is not None and n <= whole}
    _refuse(places, places.keys() - numbers, f"is not a number from 0 to {whole}")
    if not settings.unit:
        _refuse(
            places,
            {text for text in numbers if numbers[text]}.difference(signed),
            "lacks the % that others have; add it, or set labels.severity.unit to percent",
        )
    grades = {t: grade_of_share(float(n / whole), settings.limits) for t, n in numbers.items()}
    return share_scale(unit, settings.limits), grades | named


def _grade_number(text: str) -> Decimal | None:
    named = _NAMED_GRADE.fullmatch(folded(text))
    if named and named[1] in _ROMAN:
        return Decimal(_ROMAN.index(named[1]))
    return _number(named[1] if named else text)


def _as_numbered_grades(places: Mapping[str, str], declared: bool) -> Grading:
    numbers = {text: number for text in places if (number := _grade_number(text)) is not None}
    _refuse(
        places,
        places.keys() - numbers,
        "is not a number; mend it, or list the grades from least to worst in "
        "labels.severity.order, such as [low, medium, high]",
    )
    steps = sorted(set(numbers.values()))
    gapless = steps[0] in (0, 1) and steps == [steps[0] + step for step in range(len(steps))]
    if not declared and not (gapless and steps[-1] <= 9):
        worst = max(numbers, key=lambda text: numbers[text])
        raise LeaflabError(
            f"{places[worst]}: severity '{worst}' could be a grade or a share of the leaf; set "
            "labels.severity.unit to grade, fraction (0 to 1) or percent (0 to 100)"
        )
    if len(steps) > _MOST_GRADES:
        raise LeaflabError(
            f"labels.severity.unit is grade, but severity has {len(steps)} different values; "
            "for shares of the leaf, set it to fraction or percent"
        )
    scale = Severity(grades=tuple(f"{step.normalize():f}" for step in steps), unit="grade")
    return scale, {text: steps.index(number) for text, number in numbers.items()}
