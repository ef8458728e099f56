"""Score the exported model, and write the metrics, tables, charts and report."""

import json

from leaflab.composites.stage import CompositeSummary
from leaflab.core.files import write_text
from leaflab.core.records import Dataset, PlacedPhoto, read_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.evaluation import tables
from leaflab.evaluation.charts import draw_charts
from leaflab.evaluation.report import render_report
from leaflab.evaluation.scores import answer_all, score_parts, summary_lines
from leaflab.export.stage import ExportSummary
from leaflab.inference.predictor import Predictor
from leaflab.split.stage import SplitSummary
from leaflab.training.stage import TrainingSummary
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    data, results = workspace.data, workspace.results
    dataset = Dataset.load(data / "dataset.json")
    training = TrainingSummary.load(results / "training.json")
    export = ExportSummary.load(results / "export.json")
    predictor = Predictor(results / "model.onnx")
    store = PhotoStore.open(workspace, predictor.info.photo_size)

    # Training photos get no figures, but most wrong labels are among them.
    answers = answer_all(predictor, store, read_table(data / "split.jsonl", PlacedPhoto))
    scores = score_parts(answers, predictor.info)
    charts = draw_charts(scores, training.history, dataset.synthetic)

    tables.write_predictions(results / "predictions.csv", answers, predictor.info)
    tables.write_per_class(results / "per-class.csv", scores)
    tables.write_confusion_plots(results / "plots" / "confusion", scores)
    for name, chart in charts.items():
        write_text(results / "charts" / f"{name}.svg", chart)
    facts = {
        "scores": scores,
        "charts": charts,
        "dataset": dataset,
        "training": training,
        "export": export,
        "split": SplitSummary.load(data / "split-summary.json"),
        "composites": CompositeSummary.load(data / "composite-summary.json"),
    }
    page = render_report(answers, predictor, store, facts)
    for target in (data / "report-page.html", results / "report.html"):  # register adds the gates
        write_text(target, page)
    metrics = {
        **{part: {task: s.figures for task, s in tasks.items()} for part, tasks in scores.items()},
        "synthetic": dataset.synthetic,
        "train_seconds": training.train_seconds,
        **export.model_dump(include={"parameters", "macs", "bytes", "latency_ms"}),
    }
    write_text(results / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    print("\n".join(summary_lines(scores, dataset.synthetic)))


if __name__ == "__main__":
    main(run)
