"""The studies of docs/results.md, for a GPU host that has neither DVC nor MLflow.

    python -m benchmarks.paper_studies prepare FOLDER MIRROR   # where leaflab is installed
    python -m benchmarks.paper_studies train FOLDER MIRROR     # on the host, in several processes
    python -m benchmarks.paper_studies report FOLDER

`leaflab study` runs the same rows one at a time. Here the same plan, stages and training code run,
but the network answers in PyTorch, without export. One small training leaves most of a large GPU
idle, so each process trains several at once, on streams of their own.
"""

import argparse
import faulthandler
import json
import os
import shutil
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

import pipeline  # noqa: F401  (puts this checkout's library on the path)
from leaflab.composites.stage import Composite, CompositeSettings, CompositeSummary
from leaflab.core.files import digest_of, write_text
from leaflab.core.pixels import to_network_input
from leaflab.core.records import Dataset, Labels, ListedPhoto, PlacedPhoto, read_table, write_table
from leaflab.core.settings import merged, read_params
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.split.stage import SplitSummary
from leaflab.studies.plan import Run, find_study, plan_runs, read_study

ROOT = Path(__file__).parents[1]
OWN = "benchmarks/papers/{}.yaml".format
ROWS = {
    "paper1": "base sa sa-lfn sa-lfn-rfb sa_shufflenetv2 one-step",
    "paper2": "base pyconv do_conv pyconv_do_resnet50 no-augmentation",
    "paper3": "base sg ica elu sg-ica ica-elu sg-elu sg_ica_mobilenetv3 two-shortcuts",
    "paper4": "base se cbam se_multiresnet50 " + " ".join(f"backgrounds-{n}" for n in range(1, 5)),
    "paper5": "base se smoothing lse_resnet50",
}
FEW_TOMATOES = "split.photos=2267 split.ratio=1140:127:1000"
AUTHORS_SPLIT = "split.file={mirror}/bracol/authors-split.csv"


def short(study, epochs, copies, more="", rows=None):
    """A paper's ablation rows under the fast recipe. Fewer, longer epochs save checkpoints."""
    settings = f"recipe=fast composite.backgrounds=0 train.epochs={epochs} {more}"
    settings += f" recipe_changes.first_size=1 recipe_changes.copies={copies}"
    settings += f" rows.no-augmentation.recipe.copies={copies}" * (study == "paper2")
    settings += " train.learning_rate=0.02" * (study == "paper3")
    return study, settings, rows or ROWS[study]


# Name: study, settings and rows, the most important first.
ON_GPU = {
    "paper1-full": ("paper1", "split.by=photo", "sa_shufflenetv2 base"),
    "ours1": (OWN("ours1"), "", ""),
    "ours3": (OWN("ours3"), "", ""),
    "paper1": short("paper1", 10, 4),
    "rates": (OWN("rates"), "", ""),
    "paper3": short("paper3", 10, 4, FEW_TOMATOES),
    "paper2": short("paper2", 3, 10),
    "paper5": short("paper5", 2, 8),
    "paper4": short("paper4", 4, 2),
    "bracol": (OWN("bracol"), f"seeds=[0,1,2] {AUTHORS_SPLIT}", ""),
    "bracol-folds": (OWN("bracol"), "split.folds=5", ""),
    "paper2-folds": short("paper2", 3, 10, "split.folds=5", "base pyconv_do_resnet50"),
    "paper5-folds": short("paper5", 2, 8, "split.folds=5", "base lse_resnet50"),
}
TINY, TINY_BY_LEAF = (f"train.image_size=64 split.by={by}" for by in ("photo", "leaf"))
ON_CPU = {
    "paper1": short("paper1", 1, 14, TINY),
    "paper3": short("paper3", 1, 14, f"{TINY} {FEW_TOMATOES}"),
    "paper5": short("paper5", 1, 3, TINY),
    "paper2": short("paper2", 1, 4, TINY),
    "paper4": short("paper4", 1, 1, TINY),
    "ours3": (OWN("ours3"), "train.image_size=128 train.epochs=3", "default"),
    "paper1-leaf": short("paper1", 1, 14, TINY_BY_LEAF, "base sa_shufflenetv2"),
    "paper3-leaf": short(
        "paper3", 1, 14, f"{TINY_BY_LEAF} {FEW_TOMATOES}", "base sg_ica_mobilenetv3"
    ),
    "paper5-leaf": short("paper5", 1, 3, TINY_BY_LEAF, "lse_resnet50"),
    "paper2-leaf": short("paper2", 1, 4, TINY_BY_LEAF, "pyconv_do_resnet50"),
    "paper4-leaf": short("paper4", 1, 1, TINY_BY_LEAF, "se_multiresnet50"),
    "rates": (OWN("rates"), "train.image_size=64 train.epochs=1 recipe_changes.copies=14", ""),
    "ours3-sg": (OWN("ours3"), "train.image_size=96 train.epochs=6", "sg_ica_mobilenetv3"),
    "ours1": (OWN("ours1"), "train.image_size=128 train.epochs=6", "taught"),
}


def key_of(*values):
    return digest_of(json.dumps(values, sort_keys=True).encode())[:12]


def prepare(folder, mirror, studies):
    """Each job gets the tables that the stages before training write for its settings."""
    from pipeline import audit, composite, fetch, segment, split

    defaults, jobs = read_params(ROOT / "params.yaml"), []
    for name, (file, settings, rows) in studies.items():
        settings = [word.format(mirror=mirror) for word in settings.split()]
        study, overrides = read_study(find_study(file, ROOT), [*settings, f"mirror={mirror}"])
        wanted = study.only(rows.split() or list(study.rows))
        for run in plan_runs(study, overrides, defaults, defaults):
            if run.row not in wanted:
                continue
            params, pasted = run.params, CompositeSettings.read(run.params)
            listed = key_of(params["dataset"], bool(pasted.backgrounds))
            tables = key_of(listed, params["split"], pasted.backgrounds and pasted.model_dump())
            common, own = (
                Workspace(folder, folder / "data" / k, folder / "pages") for k in (listed, tables)
            )
            if not (common.data / "masks.jsonl").exists():
                fetch.run(params, common)
                photos = read_table(common.data / "listing.jsonl", ListedPhoto)
                write_table(common.data / "listing.jsonl", [p for p in photos if not p.field])
                audit.run(params, common)
                segment.run(params, common)
            if not (own.data / "composite-summary.json").exists():
                shutil.copytree(common.data, own.data, dirs_exist_ok=True)
                write_text(own.data / "composite-settings.json", pasted.model_dump_json())
                split.run(params, own)
                composite.run(params, own)
            jobs.append({"study": name, "tables": tables, "run": asdict(run)})
    write_text(folder / "jobs.json", json.dumps(jobs))


def result_of(folder, job, row=None):
    run = job["run"]
    return folder / "done" / job["study"] / f"{row or run['row']} {run['variant']}.json"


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

    def is_ready(self, job):
        """Photos may still be arriving; `arriving/<study>` stands for as long as they do."""
        teacher, result = job["run"]["teacher"], result_of(self.folder, job)
        return not (
            result.exists()
            or result.with_suffix(".failed").exists()
            or (self.folder / "arriving" / job["study"]).exists()
            or (teacher and not result_of(self.folder, job, teacher).exists())
        )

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

    def work(self, alone):
        import torch

        # Graphs are recorded on streams of the ordinary priority, so these never meet them.
        on_gpu = torch.cuda.is_available()
        with torch.cuda.stream(torch.cuda.Stream(priority=-1)) if on_gpu else nullcontext():
            while waiting := [job for job in self.jobs if not result_of(self.folder, job).exists()]:
                for job in filter(self.is_ready, waiting):
                    result = result_of(self.folder, job)
                    with suppress(Timeout), FileLock(result.with_suffix(".lock"), timeout=0):
                        if self.is_ready(job):
                            self.attempt(job, alone)
                            break
                else:
                    time.sleep(1)

    def attempt(self, job, alone):
        result, started = result_of(self.folder, job), time.monotonic()
        try:
            self.train(job)
            print(f"Finished {job['study']} {result.stem} in {time.monotonic() - started:.0f} s")
        except Exception:
            traceback.print_exc()
            if not alone:  # a fault on the GPU spoils the whole process
                os._exit(1)
            write_text(result.with_suffix(".failed"), traceback.format_exc())


def train_all(host, threads):
    import multiprocessing

    from leaflab.training.graphs import GraphedStep

    multiprocessing.set_start_method("forkserver")  # a fork would copy the threads' locks
    multiprocessing.set_forkserver_preload(["__main__", "leaflab.training.batches"])
    step, one_at_a_time = GraphedStep.__call__, threading.Lock()

    def locked_step(self, batch):
        """No graph may be launched while another is recorded. Launched, they run side by side."""
        with one_at_a_time:
            faulthandler.dump_traceback_later(90, exit=True)
            return step(self, batch)

    GraphedStep.__call__ = locked_step
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(host.work, [threads == 1] * threads))


def report(folder, studies):
    from leaflab.studies.report import write_report

    jobs = json.loads((folder / "jobs.json").read_bytes())
    for name, (file, settings, rows) in studies.items():
        own = [job for job in jobs if job["study"] == name]
        done = [job for job in own if result_of(folder, job).exists()]
        missing = [result_of(folder, job).stem for job in own if job not in done]
        if done:
            study, _ = read_study(find_study(file, ROOT), settings.split())
            outcomes = [outcome_of(folder, job) for job in done]
            command = f"python -m benchmarks.paper_studies ({name}: {file} {settings} {rows})"
            print(name, write_report(folder / "reports" / name, study, outcomes, command, missing))
        print(f"{name}: {len(done)} of {len(own)} runs finished")


def outcome_of(folder, job):
    """The answers and figures that the evaluate stage would give for these logits."""
    from types import SimpleNamespace

    from leaflab.studies.outcomes import Outcome
    from leaflab.tasks.task import tasks_of

    data, found = folder / "data" / job["tables"], json.loads(result_of(folder, job).read_bytes())
    photos, labels = (
        read_table(data / "split.jsonl", PlacedPhoto),
        Labels.load(data / "labels.json"),
    )
    held_out = [photo for photo in photos if photo.split != "train"]
    diseased = [
        p.severity for p in photos if p.split == "train" and p.disease not in labels.healthy
    ]
    info = SimpleNamespace(
        healthy=labels.healthy, lowest_diseased_grade=min(g or 0 for g in diseased)
    )
    rows = {
        photo: photo.model_dump(include={"path", "split", "group", "disease"}) for photo in photos
    }
    metrics = {**found["costs"], "val": {}} | {photo.split: {} for photo in held_out}
    for task in tasks_of(labels):
        names, logits = task.names(labels), np.array(found["logits"][task.name])
        truth = np.array([task.target(photo, labels) for photo in held_out])
        so_far = [{"disease": rows[photo].get("predicted_disease")} for photo in held_out]
        decoded = np.array([task.decode(*pair, info) for pair in zip(logits, so_far, strict=True)])
        for row in rows.values():
            row[f"predicted_{task.name}"] = row[f"head_{task.name}"] = ""
        for photo, label, said, own in zip(
            held_out, truth, decoded.argmax(1), logits.argmax(1), strict=True
        ):
            rows[photo] |= {task.name: names[label], f"predicted_{task.name}": names[said]}
            rows[photo][f"head_{task.name}"] = names[own]
        for part in {photo.split for photo in held_out}:
            chosen = [photo.split == part for photo in held_out]
            own = task.figures(truth[chosen], logits[chosen])
            metrics[part][task.name] = task.figures(truth[chosen], decoded[chosen])
            metrics[part][task.name] |= {f"head_{figure}": value for figure, value in own.items()}
    return Outcome(
        Run(**job["run"]),
        found["training"]["training_id"],
        metrics,
        found["training"],
        list(rows.values()),
        Dataset.load(data / "dataset.json"),
        SplitSummary.load(data / "split-summary.json"),
        CompositeSummary.load(data / "composite-summary.json"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("step", choices=("prepare", "train", "report"))
    parser.add_argument("folder", type=lambda typed: Path(typed).resolve())
    parser.add_argument("mirror", type=lambda typed: Path(typed).resolve(), nargs="?")
    parser.add_argument("--threads", type=int, default=1, help="trainings at once in this process")
    parser.add_argument(
        "--changes", type=json.loads, default={}, help="settings for a trial, as JSON"
    )
    parser.add_argument("--cpu", action="store_true", help="the small budget, for a CPU")
    arguments = parser.parse_args()
    studies = ON_CPU if arguments.cpu else ON_GPU
    if arguments.step == "prepare":
        prepare(arguments.folder, arguments.mirror, studies)
    elif arguments.step == "train":
        train_all(Host(arguments.folder, arguments.mirror, arguments.changes), arguments.threads)
    else:
        report(arguments.folder, studies)
