"""The register stage against real MLflow stores."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import onnx
import pytest
from click.testing import CliRunner
from mlflow.cli import gc

from leaflab.core.errors import LeaflabError
from leaflab.inference.predictor import Predictor
from leaflab.tracking.registry import int8_file, model_file, weights_file
from pipeline import register
from tests.evaluation.toy import BLIND_TO_BLUE, CLASSES, PERFECT, RED, make_project, png
from tests.tracking.toy_runs import CHAMPION, NAME, PARAMS, STRICT, champion, runs, versions


def start_stage(workspace, then=""):
    """In a process of its own, as under DVC."""
    code = (
        "import sys; from pathlib import Path; from pipeline import register;"
        "from leaflab.core.workspace import Workspace;"
        f"register.run({PARAMS}, Workspace(*map(Path, sys.argv[1:]))); {then}"
    )
    folders = (workspace.root, workspace.data, workspace.results)
    return subprocess.Popen([sys.executable, "-c", code, *folders], cwd=Path(__file__).parents[2])


def test_a_run_holds_settings_curves_metrics_and_files(root, client, monkeypatch, capsys):
    monkeypatch.setenv("DVC_EXP_NAME", "ripe-pear")
    register.run(PARAMS, make_project(root))

    [run] = runs(client)
    curve = client.get_metric_history(run.info.run_id, "train_loss")
    files = {file.path for file in client.list_artifacts(run.info.run_id)}
    assert (run.info.run_name, run.info.status) == ("toy split.ratio=9:1", "FINISHED")
    assert run.info.end_time - run.info.start_time == 1500
    assert run.data.tags["dvc_experiment"] == "ripe-pear"
    assert run.data.params.items() >= {"split.ratio": "9:1", "training.recipe.epochs": "2"}.items()
    assert [given.dataset.name for given in run.inputs.dataset_inputs] == [NAME]
    [logged] = client.get_run(run.info.run_id).outputs.model_outputs
    version = client.get_model_version(NAME, "1")
    assert logged.model_id in version.source
    assert version.description.startswith("It became the champion. There was no champion")
    assert mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model").metadata.signature
    assert (root / "data/mlflow-run.txt").read_text() == run.info.run_id
    assert "passed its gates. It is the MLflow run" in (root / "results/report.html").read_text(
        "utf-8"
    )
    assert run.data.metrics["field.disease.accuracy"] == 0.25
    assert [(point.step, point.value) for point in curve] == [(1, 1), (2, 0.5)]
    assert (run.data.tags["synthetic"], len(run.data.tags["data_hash"])) == ("true", 32)
    assert {"report.html", "charts", "model"} <= files
    assert (versions(client), champion(client)) == ([1], 1)
    assert (
        f"(synthetic leaves), and version 1 of '{NAME}'. It is the champion"
        in capsys.readouterr().out
    )


def test_a_failed_gate_leaves_a_run_and_a_lower_gate_registers_it(root, client):
    workspace = make_project(root, BLIND_TO_BLUE)
    model, report = workspace.results / "model.onnx", workspace.results / "report.html"
    exported = model.read_bytes()
    for _ in range(2):  # the second time by the quick way out
        with pytest.raises(LeaflabError, match=r"accuracy is 0\.6667, below its gate of 0\.9"):
            register.run(STRICT, workspace)
    assert [run.info.status for run in runs(client)] == ["FAILED"]
    assert versions(client) == []
    assert Predictor(model).failed_gates == [
        "val.disease.accuracy is 0.6667, below its gate of 0.9"
    ]
    assert "failed its gates: val.disease.accuracy is 0.6667" in report.read_text("utf-8")

    register.run(PARAMS, workspace)
    assert model.read_bytes() == model_file(CHAMPION).read_bytes() == exported
    assert "failed its gates" not in report.read_text("utf-8")
    [run] = runs(client)
    assert (run.info.status, run.data.tags["gates"], versions(client)) == (
        "FINISHED",
        "passed",
        [1],
    )
    assert len(client.get_metric_history(run.info.run_id, "train_loss")) == 2


def test_only_a_better_model_takes_the_alias(root, client):
    holders = []
    for weights in (BLIND_TO_BLUE, PERFECT, PERFECT, BLIND_TO_BLUE):
        register.run(PARAMS, make_project(root, weights))
        holders.append(champion(client))
    assert holders == [1, 2, 2, 2]


def test_the_holder_stays_where_no_photo_is_new_to_both(root, client, capsys):
    register.run(PARAMS, make_project(root, BLIND_TO_BLUE, learned_parts=("train", "val")))
    register.run(PARAMS, make_project(root, PERFECT))
    assert (versions(client), champion(client)) == ([1, 2], 1)
    assert "No validation photo is new to both" in capsys.readouterr().out


def test_a_version_never_changes(root, client):
    register.run(PARAMS, workspace := make_project(root, BLIND_TO_BLUE))
    [first], registered = runs(client), model_file(CHAMPION).read_bytes()
    with pytest.raises(LeaflabError, match="earlier became version 1"):
        register.run(STRICT, workspace)

    file = workspace.results / "model.onnx"
    exported_again = onnx.load_from_string(registered)
    exported_again.doc_string = "The same weights, by other export code"
    onnx.save(exported_again, file)
    with pytest.raises(LeaflabError, match="below its gate"):
        register.run(STRICT, workspace)
    shutil.copy(file, workspace.results / "int8")
    register.run(PARAMS, workspace)
    assert (versions(client), champion(client)) == ([1, 2], 1)
    assert model_file(CHAMPION).read_bytes() == registered
    assert int8_file(CHAMPION) is None
    assert int8_file(f"models:/{NAME}/2").read_bytes() == file.read_bytes()

    metrics = json.loads((workspace.results / "metrics.json").read_bytes())
    metrics["test"]["disease"]["accuracy"] = 0.123  # as after new test photos
    (workspace.results / "metrics.json").write_text(json.dumps(metrics))
    register.run(PARAMS, workspace)
    assert client.get_run(first.info.run_id).data.metrics == first.data.metrics
    assert runs(client)[0].data.metrics["test.disease.accuracy"] == 0.123
    assert versions(client) == [1, 2]


def test_the_champion_loads_after_its_run_or_all_its_files_are_collected(root, client, capsys):
    def collect():
        words = ["--backend-store-uri", client.tracking_uri, "--tracking-uri", client.tracking_uri]
        assert CliRunner().invoke(gc, words).exit_code == 0

    register.run(PARAMS, workspace := make_project(root))
    client.delete_run(runs(client)[0].info.run_id)
    collect()
    assert Predictor(model_file(CHAMPION)).predict(png(RED)).disease == CLASSES[0]
    register.run(PARAMS, workspace)
    assert (len(runs(client)), versions(client)) == (1, [1])

    run = client.create_run(runs(client)[0].info.experiment_id)  # as 0.1.0 did, with files in it
    client.log_artifact(run.info.run_id, workspace.results / "model.onnx", "model/data")
    client.create_model_version(NAME, f"{run.info.artifact_uri}/model", run.info.run_id)
    client.set_registered_model_alias(NAME, "champion", "2")
    client.delete_run(run.info.run_id)
    collect()
    with pytest.raises(LeaflabError, match="are gone"):
        model_file(CHAMPION)
    register.run(PARAMS, workspace)
    assert "The files of the last champion, version 2, are gone." in capsys.readouterr().out
    assert Predictor(model_file(CHAMPION)).predict(png(RED)).disease == CLASSES[0]


def test_a_studys_row_is_a_run_but_no_version_and_a_weak_one_no_failure(root, client, monkeypatch):
    monkeypatch.setenv("LEAFLAB_STUDY", "paper1/base/seed 0")
    register.run(STRICT, make_project(root, BLIND_TO_BLUE))
    register.run(PARAMS, workspace := make_project(root))
    seen = {(run.info.run_name, run.info.status, run.data.tags["row"]) for run in runs(client)}
    assert (seen, versions(client)) == ({("paper1 base seed 0", "FINISHED", "base")}, [])

    monkeypatch.delenv("LEAFLAB_STUDY")
    register.run(PARAMS, workspace)
    assert (len(runs(client)), champion(client)) == (2, 1)


def test_cache_files_that_were_cut_off_are_remade(root):
    register.run(PARAMS, workspace := make_project(root))
    whole = model_file(CHAMPION).read_bytes()
    for file in (*root.glob(".cache/registered/*"), *root.glob(".cache/registry/*")):
        file.write_bytes(file.read_bytes()[:20])
    register.run(PARAMS, workspace)
    assert model_file(CHAMPION).read_bytes() == whole


def test_an_alias_moved_by_hand_stays(root, client):
    register.run(PARAMS, make_project(root, BLIND_TO_BLUE))
    register.run(PARAMS, workspace := make_project(root, PERFECT))
    client.set_registered_model_alias(NAME, "champion", "1")
    register.run(PARAMS, workspace)
    assert (versions(client), champion(client)) == ([1, 2], 1)


def test_running_again_adds_nothing_but_refills_what_was_wiped(root, client, empty_database):
    register.run(PARAMS, workspace := make_project(root))
    assert start_stage(workspace, "assert 'mlflow' not in sys.modules").wait() == 0
    for wipe in (
        lambda: shutil.rmtree(root / ".cache"),
        lambda: shutil.rmtree(root / "mlruns"),
        lambda: shutil.copy(empty_database, root),
        lambda: client.delete_experiment(client.get_experiment_by_name(NAME).experiment_id),
    ):
        wipe()
        register.run(PARAMS, workspace)
        assert (len(runs(client)), versions(client)) == (1, [1])
        assert model_file(CHAMPION).read_bytes() == (workspace.results / "model.onnx").read_bytes()


@pytest.mark.parametrize("step", ["log_batch", "log_model_artifacts", "set_registered_model_alias"])
def test_an_interrupted_stage_finishes_the_same_run(root, client, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    workspace = make_project(root)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(client), step, interrupt)
        register.run(PARAMS, workspace)
    register.run(PARAMS, workspace)
    assert [run.info.status for run in runs(client)] == ["FINISHED"]
    assert versions(client) == [1]
    assert Predictor(model_file(CHAMPION)).predict(png(RED)).disease == CLASSES[0]


def test_two_experiments_at_once_make_one_store_with_the_better_as_champion(root):
    (root / "mlflow.db").unlink()
    worse = make_project(root, BLIND_TO_BLUE, folder="a")
    better = make_project(root, PERFECT, folder="b")
    stages = [start_stage(workspace) for workspace in (worse, better)]
    assert [stage.wait() for stage in stages] == [0, 0]

    expected = (better.results / "weights.safetensors").read_bytes()
    assert weights_file(CHAMPION).read_bytes() == expected
    assert model_file(f"models:/{NAME}/1") != model_file(f"models:/{NAME}/2")
