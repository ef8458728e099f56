"""Telling whoever opens the report or the model file what the gates found.

No cached stage may depend on the gates, so the mark is added to the exported files afterwards.
DVC then restores them from its cache in the next run, and they are judged again.
"""

import html
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leaflab.core.files import digest_of, write_bytes, write_text
from leaflab.core.records import Record
from leaflab.core.workspace import Workspace
from leaflab.inference.model_info import FAILED_GATES_KEY

PLACE_IN_REPORT = "<!--gates-->"
NOTE = "failed-gates.json"


class Failure(Record):
    model: str  # the digest of the file without its mark
    reasons: Sequence[str]


def model_files(results: Path) -> list[Path]:
    return [results / "model.onnx", *sorted(results.glob("int8/*.onnx"))]


def mark_models(workspace: Workspace, failures: Sequence[str]) -> list[str]:
    """Add the mark, or take it off. Returns the digests of the files as they were exported."""
    digests = [_mark(file, failures) for file in model_files(workspace.results)]
    (workspace.data / NOTE).unlink(missing_ok=True)
    if failures:
        Failure(model=digests[0], reasons=failures).save(workspace.data / NOTE)
    return digests


def mark_report(workspace: Workspace, failures: Sequence[str], standing: str = "") -> None:
    verdict = "This model passed its gates."
    if failures:
        verdict = f"This model failed its gates: {'; '.join(failures)}."
    style = ' class="warning"' if failures else ""
    page = (workspace.data / "report-page.html").read_bytes().decode()
    paragraph = f"<p{style}>{html.escape(f'{verdict} {standing}'.strip())}</p>"
    write_text(workspace.results / "report.html", page.replace(PLACE_IN_REPORT, paragraph, 1))


def keep_marks(workspace: Workspace) -> None:
    """`dvc exp run` begins by restoring outputs, and may stop long before it replaces the model."""
    with suppress(FileNotFoundError, ValueError):
        failure = Failure.load(workspace.data / NOTE)
        if digest_of((workspace.results / "model.onnx").read_bytes()) == failure.model:
            mark_models(workspace, failure.reasons)
            mark_report(workspace, failure.reasons)


def _mark(file: Path, failures: Sequence[str]) -> str:
    exported = file.read_bytes()
    if failures or FAILED_GATES_KEY.encode() in exported:
        import onnx  # slow, and needless for a model that passes

        model = onnx.load_from_string(exported)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        metadata.pop(FAILED_GATES_KEY, None)
        onnx.helper.set_model_props(model, metadata)
        exported = model.SerializeToString()
        if failures:
            model.metadata_props.add(key=FAILED_GATES_KEY, value="\n".join(failures))
        write_bytes(file, model.SerializeToString())
    return digest_of(exported)
