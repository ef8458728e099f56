import csv
import xml.etree.ElementTree as ET

from leaflab.studies.table import Result, write_plot, write_table


def run(part, accuracy, seconds):
    ends = {"accuracy_low": accuracy - 0.05, "accuracy_high": accuracy + 0.03}
    costs = {"parameters": 1000, "macs": 2.5e6, "bytes": 1.25e6, "latency_ms": 2.0}
    scores = {part: {"disease": {"accuracy": accuracy, **ends}}}
    return {**scores, **costs, "train_seconds": seconds, "synthetic": False}


def test_figures_are_means_over_the_seeds(tmp_path):
    result = Result("net", {"disease": "96.55"}, True, [run("test", 0.8, 10), run("test", 0.9, 30)])
    write_table(tmp_path / "table", "Caption", [result])
    assert list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines())) == [
        {
            "row": "net",
            "published disease %": "96.55",
            "test disease %": "85.0",
            "disease low": "80.0",
            "disease high": "88.0",
            "disease seed sd": "7.1",
            "parameters": "1000",
            "multiply-adds (M)": "2.5",
            "size (MB)": "1.25",
            "latency (ms)": "2.0",
            "training (s)": "20",
            "pretrained": "yes",
        }
    ]


def test_validation_figures_are_never_called_test_figures(tmp_path):
    results = [Result("net", {}, False, [run("val", 0.8, 1)])]
    text = write_table(tmp_path / "table", "Caption", results)
    assert "val disease %" in text and "test" not in text
    write_plot(tmp_path / "plot.svg", "<b>$x$</b>", results)
    words = [word.strip() for word in ET.parse(tmp_path / "plot.svg").getroot().itertext()]
    assert {"<b>$x$</b>", "net", "val disease accuracy (%), with 95 % interval"} <= set(words)
