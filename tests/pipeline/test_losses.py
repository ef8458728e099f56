"""What real DVC and git would lose, or pass off as good, if leaflab let them."""

import shutil

import pytest

from leaflab.core.errors import LeaflabError
from leaflab.core.files import own_output
from leaflab.core.settings import merged
from leaflab.core.workspace import Workspace
from leaflab.projects.safety import guard_inputs
from leaflab.projects.template import default_params
from tests.pipeline.project import QUICK, ROOT, Project, draw_classes, draw_photo

FROM_TRAIN = {"train", "export", "evaluate"}


@pytest.fixture
def project(project):
    """Settings are put back, and DVC restores the rest from its cache."""
    settings = (project.folder / "params.yaml").read_bytes()
    yield project
    (project.folder / "params.yaml").write_bytes(settings)
    project.reruns("repro")


def test_an_edited_split_survives_and_a_missing_gpu_costs_no_weights(project):
    table, weights = (project.folder / "results" / n for n in ("split.csv", "weights.safetensors"))
    edited, trained = table.read_bytes().replace(b",train", b",val", 1), weights.read_bytes()
    table.write_bytes(edited)
    output = project.run("dvc", "exp", "run", "-S", "split.file=results/split.csv", succeeds=False)
    assert "set split.file=split-edited.csv" in output
    assert (project.folder / "split-edited.csv").read_bytes() == edited
    (project.folder / "split-edited.csv").unlink()

    words = ("exp", "run", "-S", "split.file=null", "-S", "train.device=cuda")
    output = project.run("dvc", *words, succeeds=False, CUDA_VISIBLE_DEVICES="")
    assert "train.device is cuda" in output
    assert weights.read_bytes() == trained


def test_a_failed_model_says_so_until_it_passes(project):
    def predict():
        photo = project.folder.parent / "我的 leaves/rust/ay.png"
        return project.run("leaflab", "predict", "results/model.onnx", photo)

    gate = "gates.val.severity.kappa"  # which a model without severity misses
    assert project.reruns("exp", "run", "-S", f"+{gate}=0.5", succeeds=False) == set()
    project.run("dvc", "exp", "run", "-S", "model=typo", succeeds=False)  # restores all outputs
    assert "failed its gates" in predict()
    assert "failed its gates" in (project.folder / "results/report.html").read_text("utf-8")

    project.change_settings(
        {"model": "shufflenetv2", "gates": {"val": {"severity": {"kappa": None}}}}
    )
    assert project.reruns("repro") == set()
    assert "failed its gates" not in predict()
    assert "passed its gates" in (project.folder / "results/report.html").read_text("utf-8")


def test_training_goes_on_from_its_own_last_weights_once(project):
    weights, copy = (
        project.folder / n for n in ("results/weights.safetensors", "data/start.safetensors")
    )
    first = weights.read_bytes()
    assert (
        project.reruns("exp", "run", "-S", "train.start=results/weights.safetensors") == FROM_TRAIN
    )
    assert weights.read_bytes() != first
    assert project.reruns("repro") == set()
    weights.unlink()  # as when a training is cut off
    assert project.reruns("repro") == set()
    assert copy.read_bytes() == first

    second = weights.read_bytes()
    project.run("dvc", "exp", "run", "fetch", "-S", "train.seed=5")
    assert copy.read_bytes() == second
    project.run("dvc", "exp", "run", "fetch", "-S", "train.start='models:/我的 leaves/1'")
    assert copy.read_bytes() == first


def test_other_pretrained_weights_under_the_same_name_make_training_stale(project):
    file = project.folder.parent / "weights-mirror/weights/resnet18.a1_in1k.safetensors"
    file.parent.mkdir(parents=True)
    changes = {"model": "resnet18", "recipes": {"fast": {"pretrained": True}}}
    project.change_settings({**changes, "mirror": "../weights-mirror"})
    keys = set()
    code = (
        "from leaflab.core.code import inputs_digest, read_params;"
        "print(inputs_digest('train', read_params()))"
    )
    for content in (b"first", b"second"):
        file.write_bytes(content)
        imports = project.run("dvc", "repro", "fetch", PYTHONPROFILEIMPORTTIME="1")
        keys.add(project.run("python", "-c", code))
    assert len(keys) == 2
    assert " torch\n" not in imports  # a run with nothing to do stays quick


def test_corrections_outlast_applying_an_earlier_experiment(wheel_scripts, tmp_path):
    draw_classes(tmp_path / "photos", ["rust", "sound"])
    Project(tmp_path, wheel_scripts).run("leaflab", "init", "p", "--photos", "photos")
    project = Project(tmp_path / "p", wheel_scripts)
    project.change_settings(QUICK)
    table, rows = project.folder / "corrections.csv", "path,disease\nrust/ax.png,sound\n"
    table.write_text(rows)
    project.run("git", "add", "corrections.csv")
    project.run("git", "commit", "-m", "Correct a label")
    project.run("dvc", "exp", "run", "--name", "earlier")
    table.write_text(later := rows + "rust/bx.png,sound\n")
    assert "earlier state" not in project.run("dvc", "repro", "fetch")
    table.write_text(typed := later + "rust/cx.png,sound\n")

    project.run("dvc", "exp", "apply", "earlier")
    assert "corrections-later.csv" in project.run("dvc", "repro", "fetch")
    assert (table.read_text(), table.with_stem("corrections-later").read_text()) == (rows, later)
    assert project.run("git", "show", "refs/exps/apply/stash:corrections.csv") == typed
    assert "earlier state" not in project.run("dvc", "repro", "fetch")


def test_photos_in_a_project_are_never_stashed_or_cleaned(wheel_scripts, tmp_path):
    draw_photo(tmp_path / "p/photos/rust/a.png", 0)
    (tmp_path / "p/photos/rust/a.xmp").touch()
    Project(tmp_path, wheel_scripts).run("leaflab", "init", "p", "--photos", "p/photos")
    project = Project(tmp_path / "p", wheel_scripts)
    draw_photo(project.folder / "not named yet/IMG_1.JPG", 0)
    draw_photo(project.folder / "loose.Jpeg", 0)
    draw_photo(project.folder / "studies/mine/figure.png", 0)
    project.run("git", "rm", "dvc.yaml", "dvc.lock")  # an experiment without stages is quick
    project.run("git", "commit", "-m", "No stages")
    project.change_settings({"train": {"seed": 1}})
    project.run("dvc", "exp", "save", "--name", "earlier")
    # Of a folder that is ignored only in part, `dvc exp apply` deletes the ignored part.
    for name in ("not named yet/labels.csv", "not named yet/no ending", "studies/mine.yaml"):
        (project.folder / name).write_text("mine")
    project.run("dvc", "exp", "apply", "earlier")

    project.run("git", "stash", "--include-untracked")  # as when that is interrupted
    project.run("git", "clean", "-fd")
    kept = ("photos/rust/a.png", "photos/rust/a.xmp", "loose.Jpeg", "studies/mine/figure.png")
    kept += ("not named yet/IMG_1.JPG", "not named yet/labels.csv", "not named yet/no ending")
    assert [name for name in kept if not (project.folder / name).exists()] == []


@pytest.mark.parametrize(
    "changes",
    [
        {"photos": ["farm", "results/charts/photos"]},
        {"mirror": "data/code"},
        {"labels": {"file": "results/predictions.csv"}},
        {"labels": {"masks": "./data/../results/int8"}},
        {"labels": {"corrections": "data/labels.json"}},
        {"composite": {"folder": "results/charts"}},
        {"split": {"file": "Results/Split.csv"}},
    ],
)
def test_no_input_lies_where_a_stage_writes(changes, tmp_path, monkeypatch):
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    guard_inputs(default_params() | {"photos": "data/photos"}, Workspace(tmp_path))
    with pytest.raises(LeaflabError, match="which a run overwrites"):
        guard_inputs(merged(default_params(), changes), Workspace(tmp_path))


def test_an_output_replaces_only_what_leaflab_wrote(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    page = tmp_path / "site" / "index.html"
    page.parent.mkdir()
    for target in (page, page.parent, page):
        with own_output(target):
            page.write_text(f"about {target}")
    page.write_text("my notes")
    for target in (page, page.parent):
        with pytest.raises(LeaflabError, match="not as leaflab wrote it"), own_output(target):
            pytest.fail("the work began")
    assert page.read_text() == "my notes"
