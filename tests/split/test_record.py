import shutil
from collections import Counter

import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.records import PlacedPhoto, read_table, write_table
from leaflab.core.settings import merged
from leaflab.core.workspace import Workspace
from leaflab.split.record import keep_last_split, restore_record
from pipeline import split as stage


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path, tmp_path / "data", tmp_path / "results")


@pytest.fixture
def run(params, workspace):
    def run(photos, where=workspace, **changes):
        write_table(where.data / "photos.jsonl", photos)
        stage.run(merged(merged(params, {"field": {"train": True}}), changes), where)
        return {p.path: p.split for p in read_table(where.data / "split.jsonl", PlacedPhoto)}

    return run


@pytest.fixture
def old(photos):
    return photos("a", [2] * 40) + photos("b", [1] * 60) + photos("a", [1] * 40, "f/", field=True)


def changed(photo, **fields):
    return photo.model_copy(update=fields)


def test_parts_stay_as_photos_come_go_and_are_relabelled(run, old, photos):
    before = run(old)
    now = [changed(p, disease="b") if n < 20 else p for n, p in enumerate(old) if n % 7]
    now += photos("a", [1] * 200, "new/") + photos("c", [1] * 8)
    after = run(now)
    assert all(after.get(path, part) == part for path, part in before.items())
    assert {after[p.path] for p in now if p.disease == "c"} == {"train", "val", "test"}
    counts = Counter(after[p.path] for p in now if p.disease == "a" and not p.field)
    assert counts["test"] / counts.total() == pytest.approx(0.1, abs=0.02)
    assert run(old) == before


def test_a_second_run_writes_the_same_files(run, old, workspace):
    def files():
        return {file: file.read_bytes() for file in workspace.root.rglob("*.*")}

    run(old)
    before = files()
    run(old)
    assert files() == before


def test_a_renamed_or_retagged_photo_keeps_its_part(run, old):
    before = run(old)
    renamed = run([changed(p, path=f"x/{p.path}", group=f"x{p.group}") for p in old])
    assert renamed == {f"x/{path}": part for path, part in before.items()}
    run(old)
    assert run([changed(p, digest=p.digest[::-1], group=f"y{p.group}") for p in old]) == before


def test_each_seed_and_ratio_has_its_own_record(run, old):
    run(old[::2])
    grown = run(old)
    assert run(old, split={"seed": 1}) != grown
    assert "test" not in run(old, split={"ratio": "9:1"}).values()
    lab_only = run(old, field={"train": False})
    assert all(lab_only[p.path] == grown[p.path] for p in old if not p.field)
    assert run(old) == grown


def test_a_clone_and_a_temporary_copy_share_the_parts(run, old, workspace, tmp_path):
    run(old[::2])
    grown = run(old, Workspace(tmp_path, tmp_path / "copy/data", tmp_path / "copy/results"))
    shutil.copytree(tmp_path / "splits", (clone := tmp_path / "clone") / "splits")
    for file in (clone / "splits").iterdir():
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n"))
    assert run(old, Workspace(clone, clone / "data", clone / "results")) == grown


def test_a_lost_record_comes_back_from_the_last_split(run, old, workspace):
    run(old)
    [file] = (workspace.root / "splits").iterdir()
    content = file.read_bytes()
    file.unlink()
    restore_record(workspace)
    assert file.read_bytes() == content
    file.write_bytes(content + b"<<<<<<< HEAD\n")
    with pytest.raises(LeaflabError, match="after a merge"):
        run(old)


def test_a_project_without_a_record_keeps_the_parts_that_it_has(run, old, workspace, params):
    before = run(old, split={"seed": 7})
    shutil.rmtree(workspace.root / "splits")
    assert keep_last_split(workspace.root, params).exists()
    assert run(old) == before


def test_groups_that_grow_together_stay_apart_but_a_declared_leaf_does_not(run, old, workspace):
    before = run(old)
    pair = [next(p for p in old[80:] if before[p.path] == part) for part in ("train", "test")]
    assert (
        run([changed(p, group="run", likely_leaf=p.group) if p in pair else p for p in old])
        == before
    )
    placed = read_table(workspace.data / "split.jsonl", PlacedPhoto)
    assert len({(p.group, p.split) for p in placed}) == len({p.group for p in placed})
    declared = run([changed(p, group="one", leaf="one") if p in pair else p for p in old])
    assert declared == before | {pair[1].path: "train"}
