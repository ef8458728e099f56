"""A model with its optimisers on a device: one step of learning, and one pass of validation."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from leaflab.core.devices import autocast, choose_precision
from leaflab.models.leafnet import LeafNet
from leaflab.tasks.task import Lesson
from leaflab.training.batches import Batch
from leaflab.training.depthwise import speed_up_depthwise
from leaflab.training.folding import fold_norms
from leaflab.training.graphs import GraphedStep, Outputs
from leaflab.training.optimizers import (
    build_optimizers,
    drop_paths,
    freeze_first_layers,
    pretrained_norms,
)
from leaflab.training.processes import Processes, keep_freed_memory
from leaflab.training.stage import Recipe
from leaflab.training.teacher import TEACHER_SHARE, Student, Teacher


class Learner:
    def __init__(
        self,
        model: LeafNet,
        recipe: Recipe,
        lesson: Lesson,
        teacher: Teacher | None,
        device: torch.device,
        processes: Processes,
    ) -> None:
        self.model, self.recipe, self.teacher = model, recipe, teacher
        self.device, self.processes = device, processes
        self.precision = choose_precision(device)
        self.lesson = lesson._replace(weights={k: v.to(device) for k, v in lesson.weights.items()})
        hinted = teacher.model.map_widths() if teacher and not model.backbone.pretrained else []
        self._student = student = Student(model, hinted)
        for network in [student, teacher.model] if teacher else [student]:
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if device.type == "cpu":
            speed_up_depthwise(model)
            for folded in [model, teacher.model] if teacher else [model]:
                fold_norms(folded)
            keep_freed_memory()
            # On a CPU the fused attention's gradient takes three times as long as the plain one.
            for layer in filter(lambda layer: hasattr(layer, "fused_attn"), model.modules()):
                layer.fused_attn = False  # type: ignore[assignment]
        self.frozen = freeze_first_layers(model, recipe.frozen)
        if recipe.keep_statistics:
            self.frozen += pretrained_norms(model)
        drop_paths(model, recipe.drop_path)
        model.backbone.drop_patches = recipe.drop_patches
        self.optimizers = build_optimizers(model, student.guessers, recipe)
        self.scaler = torch.GradScaler(device.type, enabled=self.precision == torch.float16)
        self._forward = DistributedDataParallel(student) if processes.count > 1 else student
        self._peak_rates = torch.tensor([group["lr"] for group in self._groups()], device=device)
        self._rates = self._peak_rates.clone()  # a tensor, so that a graph sees them change
        self._run_step: Callable[[Batch], Outputs] = self._step
        if device.type == "cuda" and processes.count == 1 and not self.scaler.is_enabled():
            self._run_step = GraphedStep(self._step)

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def _step(self, batch: Batch) -> Outputs:
        pixels, targets = batch
        with autocast(self.device, self.precision):
            logits, guesses = self._forward(pixels)
            losses = {t: t.loss(logits[t.name], targets, self.lesson) for t in self.model.tasks}
            loss = torch.stack([value for t, value in losses.items() if not t.per_pixel]).mean()
            if self.teacher:
                first = pixels[: math.ceil(self.recipe.taught * len(pixels))]
                taught = self.teacher.loss(first, logits, guesses)
                loss = loss.lerp(taught, TEACHER_SHARE * math.sqrt(self.recipe.taught))
            loss = sum((value for task, value in losses.items() if task.per_pixel), loss)
        self.scaler.scale(loss).backward()
        for group, rate in zip(self._groups(), self._rates, strict=True):
            group["lr"] = rate
        for optimizer in self.optimizers:
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
        learned = [t.learned(logits[t.name].detach(), targets[t.name]) for t in self.model.tasks]
        return self._tally(logits, targets), torch.stack(learned).all(0)

    def _tally(self, logits: Mapping[str, Tensor], targets: Mapping[str, Tensor]) -> Tensor:
        """A row for each task. It stays on the device."""
        rows = [t.tally(logits[t.name].detach(), targets[t.name]) for t in self.model.tasks]
        return torch.stack([torch.stack(row) for row in rows])

    def _figures(self, tallies: Iterable[Tensor]) -> dict[str, float]:
        start = torch.zeros(len(self.model.heads), 3, device=self.device)
        totals = self.processes.total(sum(tallies, start)).cpu()
        losses, accuracies = (totals[:, :2] / totals[:, 2:].clamp(min=1)).T
        names = ("accuracy", *(f"{task.name}_accuracy" for task in self.model.tasks[1:]))
        return {"loss": losses.mean().item(), **dict(zip(names, accuracies.tolist(), strict=True))}

    def learn(
        self, batches: Iterable[Batch], rate_factors: Iterable[float]
    ) -> tuple[dict[str, float], list[bool]]:
        """The epoch's figures, and for each photo whether it had nothing left to teach."""
        self.model.train()
        for layer in self.frozen:
            layer.training = False
        steps = []
        for batch, factor in zip(batches, rate_factors, strict=True):
            torch.mul(self._peak_rates, factor, out=self._rates)
            steps.append(self._run_step(batch))
        tallies, learned = zip(*steps, strict=True)
        # A teacher has more to say about a photo than its label does.
        return self._figures(tallies), (torch.cat(learned) & (self.teacher is None)).tolist()

    @torch.no_grad()
    def validate(self, batches: Iterable[Batch]) -> dict[str, float]:
        self.model.eval()
        self.processes.share_buffers(self.model)
        with autocast(self.device, self.precision):
            return self._figures(self._tally(self.model(x), y) for x, y in batches)

    def _stateful(self) -> list[Any]:
        return [self._student, self.scaler, *self.optimizers]

    def state_dict(self) -> list[Any]:
        return [part.state_dict() for part in self._stateful()]

    def load_state_dict(self, states: list[Any]) -> None:
        for part, state in zip(self._stateful(), states, strict=True):
            part.load_state_dict(state)
