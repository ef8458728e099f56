"""Training the prepared jobs. Any number of processes can share them."""

import json
import shutil
import time
import traceback
from contextlib import suppress
from functools import cache

import numpy as np
from filelock import FileLock, Timeout

from benchmarks.paper_studies.jobs import result_of
from leaflab.composites.stage import Composite
from leaflab.core.files import write_text
from leaflab.core.pixels import to_network_input
from leaflab.core.records import Labels, PlacedPhoto, read_table
from leaflab.core.settings import merged
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.studies.plan import Run


class Host:
    def __init__(self, folder, mirror, changes):
        self.folder, self.mirror, self.changes = folder, mirror, changes
        self.jobs = json.loads((folder / "jobs.json").read_bytes())

    @cache  # noqa: B019
    def examples(self, tables, photo_size):
        from leaflab.masks.store import MaskStore
        from leaflab.training.draws import Examples

        workspace = Workspace(self.folder, self.folder / "data" / tables)
        photos = read_table(workspace.data / "split.jsonl", PlacedPhoto)
        composites = read_table(workspace.data / "composites.jsonl", Composite)
        store = PhotoStore.open(workspace, photo_size)
        labels, masks = (
            Labels.load(workspace.data / "labels.json"),
            MaskStore.open(workspace, store),
        )
        return photos, Examples.gather(labels, photos, composites, store, masks.mask)

    def has_ended(self, job, row=None):
        result = result_of(self.folder, job, row)
        return result.exists() or result.with_suffix(".failed").exists()

    def is_ready(self, job):
        """A student whose teacher failed starts too, and fails for want of its weights."""
        return not job["run"]["teacher"] or self.has_ended(job, job["run"]["teacher"])

    def train(self, job):
        import torch

        from leaflab.models.blocks.do_conv import fold_do_convs
        from leaflab.models.leafnet import count_macs, count_parameters
        from leaflab.models.registry import save_weights
        from leaflab.training.stage import TrainSettings
        from leaflab.training.teacher import Teacher
        from leaflab.training.train import train

        run, result = Run(**job["run"]), result_of(self.folder, job)
        photos, examples = self.examples(job["tables"], run.params["audit"]["photo_size"])
        teacher = None
        if run.teacher:
            weights = result_of(self.folder, job, run.teacher).with_suffix(".safetensors")
            teacher = Teacher(weights, examples.labels, photos)
        checkpoints = self.folder / "checkpoints" / job["study"] / result.stem
        settings = TrainSettings.read(merged(run.params, self.changes))
        trained = train(settings, examples, checkpoints, teacher, self.mirror)
        if run.teaches:
            save_weights(result.with_suffix(".safetensors"), trained.model, trained.card)

        size, model = (trained.card.height, trained.card.width), fold_do_convs(trained.model)
        held_out, guesses = [photo for photo in photos if photo.split != "train"], {}
        for start in range(0, len(held_out), 128):
            pixels = [
                to_network_input(examples.store.pixels(p), *size) for p in held_out[start:][:128]
            ]
            with torch.no_grad():
                logits = model(torch.from_numpy(np.stack(pixels)).to(model.mean.device))
            for task, values in logits.items():
                guesses.setdefault(task, []).extend(values.double().round(decimals=2).tolist())
        costs = {"parameters": count_parameters(model), "macs": count_macs(model, *size)}
        training = trained.summary.model_dump(mode="json", exclude={"learned_from"})
        write_text(result, json.dumps({"logits": guesses, "costs": costs, "training": training}))
        shutil.rmtree(checkpoints)

    def waiting(self):
        return [job for job in self.jobs if not self.has_ended(job)]

    def work(self):
        while waiting := self.waiting():
            for job in filter(self.is_ready, waiting):
                result = result_of(self.folder, job)
                with suppress(Timeout), FileLock(result.with_suffix(".lock"), timeout=0):
                    if job in self.waiting():
                        self.attempt(job)
                        break
            else:
                time.sleep(1)

    def attempt(self, job):
        result, started = result_of(self.folder, job), time.monotonic()
        try:
            self.train(job)
        except Exception:
            write_text(result.with_suffix(".failed"), traceback.format_exc())
            raise  # a fault on the GPU spoils the whole process
        print(f"Finished {job['study']} {result.stem} in {time.monotonic() - started:.0f} s")
