"""A stage depends on the code that it can run, and on little else."""

from pathlib import Path

import pytest

from leaflab.core.code import LIBRARY, code_reached
from leaflab.core.settings import read_params

ROOT = Path(__file__).parents[2]
STAGES = read_params(ROOT / "dvc.yaml")["stages"]
CACHED_STAGES = [name for name, stage in STAGES.items() if not stage.get("always_changed")]


def reached(stage):
    files = code_reached(ROOT / "pipeline" / f"{stage}.py")
    return {f.relative_to(LIBRARY).as_posix() for f in files if f.is_relative_to(LIBRARY)}


@pytest.mark.parametrize("stage", CACHED_STAGES)
def test_a_stage_depends_on_its_digest_and_lists_no_code(stage):
    assert f"data/code/{stage}.digest" in STAGES[stage]["deps"]
    assert all(dep.startswith(("data/", "results/")) for dep in STAGES[stage]["deps"])


@pytest.mark.parametrize(
    ("stage", "file"),
    [
        ("audit", "audit/expectations.py"),
        ("audit", "audit/audit.html"),
        ("audit", "core/page.html"),
        ("segment", "masks/cutout.py"),
        ("train", "models/networks/resnet50.py"),
        ("train", "models/blocks/pyconv.py"),
        ("evaluate", "evaluation/templates/report.html"),
    ],
)
def test_late_imports_modules_found_by_name_and_templates_count(stage, file):
    assert file in reached(stage)


@pytest.mark.parametrize(
    ("stage", "later"),
    [
        ("audit", ("split/", "masks/", "models/", "training/")),
        ("segment", ("split/", "composites/", "models/", "training/")),
        ("split", ("masks/", "models/", "training/")),
        ("train", ("export/", "evaluation/", "tracking/", "app/")),
        ("export", ("evaluation/", "tracking/", "app/")),
    ],
)
def test_a_later_stages_code_reruns_no_earlier_one(stage, later):
    assert not [file for file in reached(stage) if file.startswith(later)]
