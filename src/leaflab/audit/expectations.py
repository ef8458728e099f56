"""The Great Expectations suite for the table of photos. `checks.running_suite` runs it."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from leaflab.audit.checks import Check, Survey, Verdict


def validate(survey: Survey) -> Verdict:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    source = context.data_sources.add_pandas("audit")
    files = pd.DataFrame({"path": survey.paths, "disease": survey.diseases})
    files["short_side"] = pd.Series(survey.short_sides, dtype=float)
    files["readable"] = files["short_side"].notna()
    usable = files[files["short_side"] >= survey.settings.min_side]
    counts = usable["disease"].value_counts().reindex(list(survey.classes), fill_value=0)
    classes = pd.DataFrame({"disease": counts.index, "photos": counts.to_numpy()})
    classes["imbalance"] = counts.max() / classes["photos"].clip(lower=1)

    checks = []
    for name, table, rules in (
        ("files", files, list(_file_rules(survey, files))),
        ("classes", classes, list(_class_rules(survey, classes))),
    ):
        suite = gx.ExpectationSuite(name, [expectation for expectation, _ in rules])
        batches = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name)
        outcome = batches.get_batch({"dataframe": table}).validate(suite)
        passed = {r.expectation_config.description: r.success for r in outcome.results}  # type: ignore[union-attr]
        checks += [
            Check(
                rule=rule.description,
                expectation=rule.expectation_type,
                passed=bool(passed[rule.description]),
                found=found,
            )
            for rule, found in rules
        ]
    return Verdict(checks=tuple(checks))


def _file_rules(survey: Survey, files: pd.DataFrame) -> Iterator[tuple[Any, str]]:
    limit, side = survey.settings.max_unreadable, survey.settings.min_side
    mostly = max(0, 1 - limit - 1e-9)  # exactly the limit passes, whatever the rounding
    within = f"all but {100 * limit:g} % (audit.max_unreadable) of the"

    def counted(rows: pd.DataFrame, fault: str) -> str:
        example = f", such as {rows['path'].iloc[0]}" if len(rows) else ""
        return f"{len(rows)} of {len(files)} {fault}{example}"

    rule = f"{within} files are readable"
    yield (
        gxe.ExpectColumnValuesToBeInSet(
            column="readable", value_set=[True], mostly=mostly, description=rule
        ),
        counted(files[~files["readable"]], "are unreadable"),
    )
    rule = f"{within} photos have sides of at least {side} pixels (audit.min_side)"
    yield (
        gxe.ExpectColumnValuesToBeBetween(
            column="short_side", min_value=side, mostly=mostly, description=rule
        ),
        counted(files[files["short_side"] < side], "are smaller"),
    )
    rule = "every label is a known class"
    yield (
        gxe.ExpectColumnValuesToBeInSet(
            column="disease", value_set=list(survey.classes), description=rule
        ),
        counted(
            files[~files["disease"].isin(survey.classes) & files["disease"].notna()], "have another"
        ),
    )


def _class_rules(survey: Survey, classes: pd.DataFrame) -> Iterator[tuple[Any, str]]:
    least, most = survey.settings.min_photos_per_class, survey.settings.max_imbalance
    smallest, largest = (classes.sort_values("photos", kind="stable").iloc[end] for end in (0, -1))
    rule = "there are at least 2 classes"
    yield (
        gxe.ExpectTableRowCountToBeBetween(min_value=2, description=rule),
        f"there are {len(classes)}",
    )
    rule = f"every class has at least {least} usable photos (audit.min_photos_per_class)"
    yield (
        gxe.ExpectColumnValuesToBeBetween(column="photos", min_value=least, description=rule),
        f"'{smallest.disease}' has {smallest.photos}",
    )
    rule = f"no class is over {most:g} times as large as another (audit.max_imbalance)"
    yield (
        gxe.ExpectColumnValuesToBeBetween(column="imbalance", max_value=most, description=rule),
        f"'{largest.disease}' has {largest.photos} and '{smallest.disease}' {smallest.photos}",
    )


def answer() -> None:
    """Read a Survey from standard input, print its Verdict and end the process."""
    if question := sys.stdin.buffer.read():  # empty where the audit has stopped meanwhile
        verdict = validate(Survey.model_validate_json(question))
        sys.stdout.buffer.write(verdict.model_dump_json().encode())
        sys.stdout.flush()
    os._exit(0)  # unloading the library takes a while
