"""One script for each stage of dvc.yaml. Each has `run(params, workspace)`."""

import sys
from collections.abc import Callable
from pathlib import Path

# A queued experiment must run the code that was queued, not the installed working copy.
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from leaflab.core.errors import plain_errors
from leaflab.core.settings import Params, read_params
from leaflab.core.workspace import Workspace


def main(run: Callable[[Params, Workspace], None]) -> None:
    with plain_errors():
        run(read_params(), Workspace.current())
