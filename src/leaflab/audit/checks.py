"""Running the Great Expectations suite beside the rest of the audit."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import leaflab
from leaflab.audit.stage import AuditSettings
from leaflab.core.records import Record

# Collecting garbage takes a quarter of the import's time, and the process is short-lived.
_SUITE = "leaflab.audit.expectations"
_PROGRAM = f"import gc; gc.disable(); import {_SUITE} as suite; suite.answer()"


class Survey(Record):
    """The table that the suite judges, column by column."""

    paths: list[str]
    diseases: list[str | None]
    short_sides: list[int | None]  # None for an unreadable file
    classes: tuple[str, ...]
    settings: AuditSettings


class Check(Record):
    rule: str
    expectation: str  # its name in Great Expectations
    passed: bool
    found: str


class Verdict(Record):
    checks: tuple[Check, ...]


@contextmanager
def running_suite() -> Iterator[Callable[[Survey], Future[Verdict]]]:
    """Start the suite in a process of its own: its import takes as long as 3,000 photos do."""
    # The same copy of leaflab as this one, which in a queued experiment is not the installed one.
    paths = (str(Path(leaflab.__file__).parents[1]), os.environ.get("PYTHONPATH"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    command = [sys.executable, "-P", "-c", _PROGRAM]
    pipe = subprocess.PIPE

    def ask(survey: Survey) -> Verdict:
        answer, errors = process.communicate(survey.model_dump_json().encode())
        if process.returncode:
            raise RuntimeError(f"Great Expectations failed:\n{errors.decode(errors='replace')}")
        return Verdict.model_validate_json(answer)

    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            yield lambda survey: pool.submit(ask, survey)
        finally:
            process.kill()
