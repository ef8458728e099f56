"""Score the exported model, and write the metrics, tables, charts and report."""

from leaflab.audit.stage import AuditSummary
from leaflab.composites.stage import CompositeSummary
from leaflab.core.files import write_text
from leaflab.core.lesion_store import LesionStore
from leaflab.core.records import Dataset, PlacedPhoto, read_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.evaluation import verdict
from leaflab.evaluation.charts import write_charts
from leaflab.evaluation.report import render_report
from leaflab.evaluation.results import Results
from leaflab.evaluation.robustness import sample_size
from leaflab.evaluation.scores import answer_all
from leaflab.export.stage import ExportSummary
from leaflab.inference.predictor import Predictor
from leaflab.split.stage import SplitSummary
from leaflab.training.stage import TrainingSummary
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    data, folder = workspace.data, workspace.results
    dataset = Dataset.load(data / "dataset.json")
    audit = AuditSummary.load(data / "audit-summary.json")
    split = SplitSummary.load(data / "split-summary.json")
    training = TrainingSummary.load(folder / "training.json")
    export = ExportSummary.load(folder / "export.json")
    predictor = Predictor(folder / "model.onnx")
    store = PhotoStore.open(workspace, predictor.info.photo_size)
    photos = read_table(data / "split.jsonl", PlacedPhoto)

    answers = answer_all(predictor, store, [photo for photo in photos if photo.split != "train"])
    masks = LesionStore.open(workspace)
    results = Results(predictor, store, masks, answers, sample_size(export.macs))
    sizes = export.model_dump(include={"parameters", "macs", "bytes", "latency_ms"})
    results.write(
        folder, {"synthetic": dataset.synthetic, "train_seconds": training.train_seconds, **sizes}
    )
    results.write_confusion_plots(folder / "plots" / "confusion")
    page = render_report(
        "run.html",
        results,
        workspace.root / folder,
        name=dataset.name,
        warnings=[*verdict.doubts(results, split), *audit.warnings],
        step=verdict.next_step(results, photos),
        charts=write_charts(folder / "charts", results, training.history, dataset.synthetic),
        dataset=dataset,
        training=training,
        export=export,
        split=split,
        composites=CompositeSummary.load(data / "composite-summary.json"),
    )
    for target in (data / "report-page.html", folder / "report.html"):  # register adds the gates
        write_text(target, page)
    print(results.summary(dataset.synthetic))


if __name__ == "__main__":
    main(run)
