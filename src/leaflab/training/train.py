"""From settings and photos to a trained model."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch

from leaflab.core.devices import choose_device
from leaflab.core.likeness import marks_of
from leaflab.models.leafnet import LeafNet
from leaflab.models.registry import ModelCard
from leaflab.tasks.task import Lesson
from leaflab.training.checkpoint import Checkpoint
from leaflab.training.draws import Examples
from leaflab.training.learner import Learner
from leaflab.training.loop import fit, input_shape
from leaflab.training.processes import joined
from leaflab.training.stage import Recipe, TrainingSummary, TrainSettings
from leaflab.training.start import Start, fresh_model
from leaflab.training.teacher import Teacher


@dataclass(frozen=True)
class Trained:
    model: LeafNet
    card: ModelCard
    summary: TrainingSummary


def _lesson(model: LeafNet, examples: Examples, recipe: Recipe) -> Lesson:
    labels, weights = examples.labels, {}
    for task in model.tasks:
        targets = [] if task.per_pixel else [task.target(p, labels) for p in examples.train]
        found = task.weights(targets, len(task.names(labels)), recipe.balance)
        weights[task.name] = torch.tensor(found).float()
    return Lesson(labels, weights, recipe.label_smoothing, recipe.forgiveness)


def train(
    settings: TrainSettings,
    examples: Examples,
    checkpoints: Path,
    teacher: Teacher | None = None,
    mirror: Path | None = None,
    start: Start | None = None,
    inputs: str = "",
) -> Trained | None:
    """`inputs` is a digest of the photos, files and code, which names the checkpoint.

    Of several processes, only the one that writes the outputs gets the result.
    """
    recipe, device = settings.recipe, choose_device(settings.device)
    with joined(device) as processes:
        torch.manual_seed(settings.seed)
        if start:
            model = start.model_for(settings, examples.labels)
            examples = replace(examples, new=start.new_among(examples.train))
        else:
            model = fresh_model(settings, examples.labels, mirror)
        if processes.writes:
            origin = "pretrained weights" if model.backbone.pretrained else "scratch"
            origin, tasks = settings.start or origin, " and ".join(model.heads)
            print(f"Training {settings.model} on {device.type} from {origin}: {tasks}")
        lesson = _lesson(model, examples, recipe)
        learner = Learner(model, recipe, lesson, teacher, device, processes)
        key = [inputs, settings.model_dump(), device.type, processes.count]
        checkpoint = Checkpoint(checkpoints, key)
        progress = fit(learner, examples, settings.seed, checkpoint)
    if not processes.writes:
        return None

    assert progress.kept_weights is not None
    model.load_state_dict(progress.kept_weights)
    height, width = input_shape(examples, recipe, recipe.image_size, model.backbone.size_multiple)
    inherited = (earlier.card.learned_from for earlier in (teacher, start) if earlier)
    learned_from = sorted(marks_of(examples.train).union(*inherited))
    card = ModelCard(
        model=settings.model,
        network=settings.network,
        options=settings.options,
        labels=examples.labels,
        photo_size=examples.store.photo_size,
        height=height,
        width=width,
        learned_from=tuple(learned_from),
    )
    summary = TrainingSummary(
        training_id=progress.training_id,
        settings=settings.model_dump(mode="json"),
        history=progress.history,
        kept_epoch=progress.kept_epoch,
        train_seconds=progress.seconds,
        photos_per_second=progress.photos / progress.seconds,
        device=torch.cuda.get_device_name() if device.type == "cuda" else device.type,
        pretrained=model.backbone.pretrained,
        finished=progress.finished,
        learned_from=learned_from,
    )
    return Trained(model.eval(), card, summary)
