import pytest

from leaflab.core.workspace import Workspace
from leaflab.sources.own import read_own
from leaflab.sources.stage import LabelSettings


@pytest.fixture
def write(tmp_path):
    """Write files by name, or by name and content. The reader decodes nothing, so any will do."""

    def write(files, folder="photos"):
        for name in files:
            file = tmp_path / folder / name
            if name.endswith("/"):
                file.mkdir(parents=True, exist_ok=True)
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            content = files[name] if isinstance(files, dict) else None
            file.write_text(f"{folder}/{name}" if content is None else content, "utf-8")
        return tmp_path / folder

    return write


@pytest.fixture
def read(write, tmp_path):
    def read(files, table=None, **labels):
        if table is not None:
            (tmp_path / "labels.csv").write_bytes(
                table.encode() if isinstance(table, str) else table
            )
            labels["file"] = "labels.csv"
        return read_own(write(files), LabelSettings.parse(labels, "labels"), Workspace(tmp_path))

    return read
