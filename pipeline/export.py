"""Write the trained network as one calibrated ONNX file, checked against PyTorch."""

from leaflab.data.records import Dataset, PlacedPhoto, read_table
from leaflab.data.store import PhotoStore
from leaflab.export.exporter import Exporter
from leaflab.models.weights_file import load_weights
from leaflab.settings.base import Params
from leaflab.settings.export import ExportSettings
from leaflab.workspace import Workspace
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
    )
    summary = exporter.export(workspace.results, settings.int8)
    summary.save(workspace.results / "export.json")
    print(f"model.onnx: {summary.bytes / 1e6:.2f} MB, {summary.latency_ms:.1f} ms a photo.")
    print(summary.int8.reason)


if __name__ == "__main__":
    main(run)
