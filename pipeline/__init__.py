"""One script for each stage of dvc.yaml. Each has `run(params, workspace)`."""

import gc
import json
import sys
from collections.abc import Callable
from pathlib import Path

# In leaflab's own repository, a queued experiment must run the library as it was queued.
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from leaflab import __version__
from leaflab.core.errors import plain_errors
from leaflab.core.settings import Params, read_params
from leaflab.core.workspace import Workspace

gc.set_threshold(100_000)  # collecting garbage would take a third of the imports' time

# Before a script imports what another release may have moved.
if (record := Path(__file__).parents[1] / ".leaflab.json").exists():
    made_for = json.loads(record.read_bytes())["version"]
    if made_for != __version__:
        sys.exit(
            f"leaflab: this project is for leaflab {made_for}, but {__version__} is installed; "
            "run `leaflab upgrade`, or `pip install -r requirements.txt`"
        )


def main(run: Callable[[Params, Workspace], None]) -> None:
    with plain_errors():
        run(read_params(), Workspace.current())
