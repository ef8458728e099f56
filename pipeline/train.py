"""Train the chosen model. Under torchrun, every process runs this and one writes."""

from dataclasses import replace

from leaflab.audit.stage import AuditSettings
from leaflab.composites.choose import plan_masks
from leaflab.composites.stage import Composite
from leaflab.core.code import inputs_digest
from leaflab.core.records import Labels, PlacedPhoto, read_table
from leaflab.core.settings import Params
from leaflab.core.store import PhotoStore
from leaflab.core.tables import write_csv
from leaflab.core.workspace import Workspace
from leaflab.masks.store import MaskStore
from leaflab.models.registry import save_weights
from leaflab.training.draws import Examples
from leaflab.training.stage import TrainSettings
from leaflab.training.start import Start
from leaflab.training.teacher import Teacher
from leaflab.training.train import train
from pipeline import main


def read_examples(params: Params, workspace: Workspace) -> tuple[list[PlacedPhoto], Examples]:
    photos = read_table(workspace.data / "split.jsonl", PlacedPhoto)
    composites = read_table(workspace.data / "composites.jsonl", Composite)
    store = PhotoStore.open(workspace, AuditSettings.read(params).photo_size)
    masks = MaskStore.open(workspace, store, params["train"]["device"])
    labels = Labels.load(workspace.data / "labels.json")
    mask = plan_masks(composites, photos, masks)
    examples = Examples.gather(labels, photos, composites, store, mask)
    return photos, replace(examples, workspace=workspace)


def run(params: Params, workspace: Workspace) -> None:
    settings = TrainSettings.model_validate_json((workspace.data / "model.json").read_bytes())
    photos, examples = read_examples(params, workspace)
    weights = workspace.data / "teacher.safetensors"
    teacher = Teacher(weights, examples.labels, photos) if settings.teacher else None
    mirror = workspace.resolve(params["mirror"]) if params["mirror"] else None
    start = Start(workspace.data / "start.safetensors", photos) if settings.start else None
    checkpoints, inputs = workspace.cache / "checkpoints", inputs_digest("train", params)
    trained = train(settings, examples, checkpoints, teacher, mirror, start, inputs)
    if trained:
        history = trained.summary.history
        save_weights(workspace.results / "weights.safetensors", trained.model, trained.card)
        trained.summary.save(workspace.results / "training.json")
        curves = [list(row.values()) for row in history]
        write_csv(workspace.results / "plots" / "curves.csv", list(history[0]), curves)


if __name__ == "__main__":
    main(run)
