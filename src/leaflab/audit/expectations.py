"""Great Expectations: running rules on a table, and the rules for the table of photos."""

import gc
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from leaflab.audit.stage import AuditSettings
from leaflab.core.errors import LeaflabError
from leaflab.core.names import some


@dataclass(frozen=True)
class Check:
    rule: str  # completes "expected that"
    found: str  # completes "but"
    expectation: str = ""  # its name in Great Expectations, for `validate`
    arguments: Mapping[str, Any] = field(default_factory=dict)
    stops: bool = True  # or only warns
    passed: bool = False

    def __str__(self) -> str:
        return f"expected that {self.rule}, but {self.found}"


@cache
def great_expectations() -> Any:
    gc.disable()  # collecting garbage would take two fifths of the import's time
    try:
        import great_expectations
    finally:
        gc.enable()
    return great_expectations


def validate(columns: Mapping[str, Sequence[object]], checks: Sequence[Check]) -> list[Check]:
    gx = great_expectations()
    import pandas as pd
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    expectations = [
        getattr(gx.expectations, check.expectation)(**check.arguments, description=check.rule)
        for check in checks
    ]
    batch = context.data_sources.pandas_default.read_dataframe(pd.DataFrame(columns))
    results = batch.validate(gx.ExpectationSuite("leaflab", expectations)).results
    passed = {result.expectation_config.description: result.success for result in results}
    return [replace(check, passed=bool(passed[check.rule])) for check in checks]


def between(column: str, rule: str, found: str, **limits: float) -> Check:
    return Check(rule, found, "ExpectColumnValuesToBeBetween", {"column": column, **limits})


def stop_on_failure(what: str, checks: Sequence[Check], advice: str) -> None:
    if failed := [str(check) for check in checks if check.stops and not check.passed]:
        raise LeaflabError(f"{what} failed: {'; '.join(failed)}. {advice}")


@dataclass(frozen=True)
class SurveyedFile:
    path: str
    disease: str | None
    short_side: int | None  # None for an unreadable file


def check_photos(
    files: Sequence[SurveyedFile], classes: Sequence[str], settings: AuditSettings
) -> list[Check]:
    usable = Counter(file.disease for file in files if (file.short_side or 0) >= settings.min_side)
    counts = {name: usable[name] for name in classes}
    return _check_files(files, classes, settings) + _check_classes(counts, settings)


def _check_files(
    files: Sequence[SurveyedFile], classes: Sequence[str], settings: AuditSettings
) -> list[Check]:
    limit, side = settings.max_unreadable, settings.min_side
    mostly = max(0, 1 - limit - 1e-9)  # exactly the limit passes, whatever the rounding
    within = f"all but {100 * limit:g} % (audit.max_unreadable) of the"

    def counted(faulty: list[SurveyedFile], fault: str) -> str:
        example = f", such as {faulty[0].path}" if faulty else ""
        return f"{len(faulty)} of {len(files)} {fault}{example}"

    columns: dict[str, Sequence[object]] = {
        "readable": [int(file.short_side is not None) for file in files],
        "short_side": [file.short_side for file in files],
        "disease": [file.disease for file in files],
    }
    checks = [
        between(
            "readable",
            f"{within} files are readable",
            counted([file for file in files if file.short_side is None], "are unreadable"),
            min_value=1,
            mostly=mostly,
        ),
        between(
            "short_side",
            f"{within} photos have sides of at least {side} pixels (audit.min_side)",
            counted([file for file in files if (file.short_side or side) < side], "are smaller"),
            min_value=side,
            mostly=mostly,
        ),
        Check(
            "every label is a known class",
            counted([f for f in files if f.disease not in (None, *classes)], "have another"),
            "ExpectColumnValuesToBeInSet",
            {"column": "disease", "value_set": list(classes)},
        ),
    ]
    return validate(columns, checks)


def _check_classes(counts: Mapping[str, int], settings: AuditSettings) -> list[Check]:
    least, most = settings.min_photos_per_class, settings.max_imbalance
    by_size = [f"'{name}' has {counts[name]}" for name in sorted(counts, key=counts.__getitem__)]
    too_small = sum(count < least for count in counts.values())
    columns: dict[str, Sequence[object]] = {
        "photos": list(counts.values()),
        "imbalance": [max(counts.values()) / max(count, 1) for count in counts.values()],
    }
    checks = [
        Check(
            "there are at least 2 classes",
            f"there are {len(counts)}",
            "ExpectTableRowCountToBeBetween",
            {"min_value": 2},
        ),
        between(
            "photos",
            f"every class has at least {least} usable photos (audit.min_photos_per_class)",
            some(by_size[: too_small or 1]),
            min_value=least,
        ),
        Check(
            f"no class is over {most:g} times as large as another (audit.max_imbalance)",
            " and ".join(by_size[-1:] + by_size[:1]),
            "ExpectColumnValuesToBeBetween",
            {"column": "imbalance", "max_value": most},
            stops=False,  # a new disease starts with a handful of photos
        ),
    ]
    return validate(columns, checks)
