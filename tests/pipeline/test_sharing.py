"""Queues, remotes, a renamed folder, and what DVC shows."""

import json

from tests.pipeline.project import Project, draw_classes


def test_dvc_shows_metrics_plots_and_experiments(project):
    assert "val.disease.macro_f1" in project.run("dvc", "metrics", "show")
    assert "val.disease.macro_f1" in project.run("dvc", "exp", "show", "--csv")
    plots = json.loads(project.run("dvc", "plots", "show", "--json"))
    assert not plots.get("errors")
    assert {"loss", "accuracy", "results/plots/confusion/val-disease.json"} <= set(plots["data"])


def test_a_queue_trains_the_code_as_queued_from_a_relative_mirror(trained):
    project = trained("repository")
    mirror = project.folder.parent / "mirror"
    draw_classes(mirror / "plantvillage/raw/color", ["Grape___healthy", "Grape___Black_rot"])
    settings = "dataset=grape photos=null mirror=../mirror model=shufflenetv2,queued"
    network = project.folder / "networks/queued.py"
    network.write_text("from leaflab.models.networks.mobilenetv3_small import *")
    project.change_settings({"models": {"queued": {"network": "queued"}}})
    project.run("git", "add", "networks")
    assert project.reruns("repro") == {"train", "export", "evaluate"}
    project.run("dvc", "exp", "run", "--queue", *(f"-S{word}" for word in settings.split()))
    code = project.folder / "src/leaflab/models/leafnet.py"
    originals = {file: file.read_bytes() for file in (code, network)}
    for file in originals:
        file.write_bytes(b"raise SystemExit('edited after queueing')")
    try:
        output = project.run("dvc", "exp", "run", "--run-all")
    finally:
        for file, original in originals.items():
            file.write_bytes(original)

    runs = "select run_id from model_versions where name = 'grape'"
    models = project.query(f"select value from params where key = 'model' and run_uuid in ({runs})")
    tag = f"select value from tags where run_uuid in ({runs}) and key = "
    assert sorted(models) == ["queued", "shufflenetv2"], output
    head = project.run("git", "rev-parse", "HEAD").strip()
    assert project.query(f"{tag} 'mlflow.source.git.commit'") == [head, head]
    names, listed = project.query(f"{tag} 'dvc_experiment'"), project.run("dvc", "exp", "list")
    assert [name in listed for name in names] == [True, True]


def test_a_clone_pulls_trains_nothing_and_can_be_renamed(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    project.run("dvc", "push")
    project.run("git", "add", ".")
    project.run("git", "commit", "-m", "Train")
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone", project.scripts)
    clone.run("dvc", "pull")
    assert clone.reruns("repro") == set()

    clone.folder = clone.folder.rename(tmp_path / "renamed")
    champion, photo = (
        "models:/我的 leaves@champion",
        project.folder.parent / "我的 leaves/rust/ay.png",
    )
    [answer] = json.loads(clone.run("leaflab", "predict", champion, photo, "--format", "json"))
    assert answer["disease"] in ("健康", "rust")
    clone.run("python", "-c", f"import mlflow; mlflow.pyfunc.load_model({champion!r})")
