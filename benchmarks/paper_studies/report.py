"""From the finished jobs' logits to each study's report."""

import json

import numpy as np

from benchmarks.paper_studies.jobs import ROOT, result_of
from leaflab.composites.stage import CompositeSummary
from leaflab.core.records import Dataset, Labels, PlacedPhoto, read_table
from leaflab.split.stage import SplitSummary
from leaflab.studies.plan import Run, find_study, read_study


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
