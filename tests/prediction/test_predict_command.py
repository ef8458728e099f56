import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from PIL import Image

from leaflab.commands.model_argument import open_model
from leaflab.inference.formats import write_table
from leaflab.inference.prediction import Prediction

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such names or links")


@pytest.fixture
def predict(model_file, tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "leaflab", "predict", model_file, *words]
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}  # as a pipe on Windows
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )

    return run


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_bad_files_get_error_rows_and_the_rest_answers(predict, leaves, blank, tmp_path):
    rust = leaves["锈病"]
    junk = dict.fromkeys(["a/.DS_Store", "a/._1.png", "a/__MACOSX/1.png", "b/notes.txt"], b"x")
    write(tmp_path, {"a/1, 叶.PNG": rust, "a/2.png": rust[:900], "a/z/3.jpg": blank, **junk})
    write(tmp_path, {"a/0.jpg": b"", "no suffix": leaves["healthy"]})
    done = predict("a", "b", "absent.jpg", "no suffix", "--format", "json")
    rows = json.loads(done.stdout)
    assert [(Path(row["path"]).as_posix(), row["status"]) for row in rows] == [
        ("a/0.jpg", "error"),
        ("a/1, 叶.PNG", "ok"),
        ("a/2.png", "error"),
        ("a/z/3.jpg", "unknown"),
        ("b", "error"),
        ("absent.jpg", "error"),
        ("no suffix", "ok"),
    ]
    assert (rows[1]["disease"], rows[1]["severity"]) == ("锈病", "high")
    assert rows[0]["error"] == "the file is empty"
    assert done.returncode == 1
    assert "4 of 7" in done.stderr
    assert "synthetic" in done.stderr


def test_an_avif_photo_in_a_folder_gets_its_row(predict, leaves, tmp_path):
    Image.open(io.BytesIO(leaves["锈病"])).save(tmp_path / "leaf.avif", quality=100)
    (row,) = json.loads(predict(".", "--format", "json").stdout)
    assert (row["path"], row["disease"]) == ("leaf.avif", "锈病")


def test_no_name_becomes_a_formula(predict, leaves, tmp_path):
    write(tmp_path, {"=1+1.png": leaves["=<b>blight</b>"]})
    done = predict("=1+1.png", "--format", "csv")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["path"], row["disease"], done.returncode) == ("'=1+1.png", "'=<b>blight</b>", 0)


def test_the_table_lines_up_chinese_names(predict, leaves, tmp_path):
    write(tmp_path, {f"a/{n}.png": leaves["锈病" if n % 2 else "healthy"] for n in range(25)})
    header, *lines = predict("a").stdout.replace("锈病", "rust").splitlines()
    assert len(lines) == 25
    assert {line.rindex(" ") + 1 for line in lines} == {header.index("path")}


def test_the_table_says_why_and_what_else(predictor):
    guess = {"disease": "healthy", "confidence": 0.5, "shortlist": ("healthy", "锈病")}
    answers = [
        Prediction("unsure", "a", **guess),
        Prediction("unknown", "b", reason="dark", **guess),
    ]
    write_table([a.to_json(predictor.info) for a in answers], predictor.info, out := io.StringIO())
    ends = [line.rsplit("  ", 1)[1] for line in out.getvalue().splitlines()]
    assert ends == ["path", "a (or 锈病)", "b (too dark)"]


def test_photos_of_one_name_get_a_heat_map_each(predict, leaves, tmp_path):
    write(tmp_path, {"a/1.png": leaves["锈病"], "b/1.png": leaves["healthy"], "b/2.png": b""})
    rows = json.loads(predict("a", "b", "--heat-maps", "maps", "--format", "json").stdout)
    assert [Image.open(file).size for file in tmp_path.glob("maps/*.jpg")] == [(64, 32)] * 2
    assert all((tmp_path / row["heat_map"]).is_file() for row in rows[:2])
    assert rows[2]["heat_map"] is None


def test_heat_maps_among_the_photos_are_not_taken_for_photos(predict, leaves, tmp_path):
    write(tmp_path, {"a/leaf-20240131.jpg": leaves["healthy"]})
    runs = [predict("a", "--heat-maps", "a", "--format", "json").stdout for _ in range(2)]
    assert [len(json.loads(run)) for run in runs] == [1, 1]
    assert len(list(tmp_path.glob("a/*.jpg"))) == 2


def test_a_model_that_failed_its_gates_says_so(model_file, tmp_path, capsys):
    model = onnx.load(model_file)
    model.metadata_props.add(key="failed_gates", value="kappa is low\naccuracy is low")
    onnx.save(model, tmp_path / "failed.onnx")
    open_model(str(model_file))
    assert "gates" not in capsys.readouterr().err
    open_model(str(tmp_path / "failed.onnx"))
    assert "failed its gates: kappa is low; accuracy is low" in capsys.readouterr().err


@posix_only
def test_odd_names_and_looping_links(predict, leaves, tmp_path):
    write(tmp_path, {"a/two\nlines\x1b.png": leaves["healthy"]})
    (tmp_path / "a" / "loop").symlink_to(tmp_path / "a")
    assert predict("a").stdout.splitlines()[1].endswith(r"a/two\nlines\x1b.png")
    latin = os.fsdecode(b"caf\xe9.png")
    rows = json.loads(predict("a", latin, "--format", "json").stdout)
    assert [row["path"] for row in rows] == ["a/two\nlines\x1b.png", latin]
