"""Write the trained network as one calibrated ONNX file, checked against PyTorch."""

from leaflab.core.records import Dataset, PhotoFile, PlacedPhoto, read_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.export.exporter import Exporter
from leaflab.export.stage import ExportSettings
from leaflab.models.registry import load_weights
from pipeline import main


def run(params: Params, workspace: Workspace) -> None:
    settings = ExportSettings.read(params).export
    model, card = load_weights(workspace.results / "weights.safetensors")
    exporter = Exporter(
        model,
        card,
        Dataset.load(workspace.data / "dataset.json"),
        read_table(workspace.data / "split.jsonl", PlacedPhoto),
        PhotoStore.open(workspace, card.photo_size),
        params["train"]["device"],
        read_table(workspace.data / "other-crops.jsonl", PhotoFile),
    )
    summary = exporter.export(workspace.results, settings.int8)
    summary.save(workspace.results / "export.json")
    print(f"model.onnx: {summary.bytes / 1e6:.2f} MB, {summary.latency_ms:.1f} ms a photo.")
    print(summary.int8.reason)


if __name__ == "__main__":
    main(run)
