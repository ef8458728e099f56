from pathlib import Path

import pytest

from leaflab.core.settings import merged, read_params
from leaflab.core.workspace import Workspace
from leaflab.sources.own import read_own
from leaflab.sources.stage import LabelSettings

PARAMS = read_params(Path(__file__).parents[2] / "params.yaml")


@pytest.fixture
def read(tmp_path):
    """List a folder of the named files. The reader decodes nothing, so any bytes will do."""

    def read(files, table=None, **labels):
        for name in files:
            (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "photos" / name).write_bytes(name.encode())
        if table is not None:
            (tmp_path / "labels.csv").write_bytes(
                table.encode() if isinstance(table, str) else table
            )
            labels["file"] = "labels.csv"
        settings = LabelSettings.read(merged(PARAMS, {"labels": labels}))
        return read_own(tmp_path / "photos", settings, Workspace(tmp_path))

    return read
