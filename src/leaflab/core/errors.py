"""Errors that users can mend, and how they are shown."""

import errno
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class LeaflabError(Exception):
    """A fault in the input or settings, with a message that names its cause."""


def unknown_name(what: str, name: object, choices: Iterable[object]) -> LeaflabError:
    return LeaflabError(f"unknown {what} '{name}'; choose from: {', '.join(map(str, choices))}")


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with one line, not a traceback, on a fault that is not in the code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A Chinese class name must not end a run whose output is piped in a Western code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except LeaflabError as error:
        sys.exit(f"leaflab: {error}")
    except OSError as error:
        if error.errno == errno.ENOSPC:
            sys.exit(f"leaflab: the disk is full; free some space and run again ({error})")
        sys.exit(f"leaflab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
