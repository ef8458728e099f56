"""Whether a new model has earned the champion's place, on photos that neither learned from."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from leaflab.core.likeness import seen_before
from leaflab.core.records import AuditedPhoto, Labels, PlacedPhoto, read_table
from leaflab.core.store import PhotoStore
from leaflab.core.workspace import Workspace
from leaflab.inference.predictor import Predictor
from leaflab.tasks.task import UNLABELLED, tasks_of
from leaflab.tracking.paired import Difference, paired

LUCK = 0.1  # a lead is clear when an equal model would reach it less often than this
FULL_VOTE = 10  # leaves; a class with fewer weighs in proportion


class Trial(NamedTuple):
    """One label of one photo, and whether each model gave it."""

    label: tuple[str, str]  # the task, and the class or grade
    leaf: str
    ours: bool
    theirs: bool
    old: bool  # the champion can give this label


def challenge(
    holder: str, model_file: Path, training_file: Path, *, workspace: Workspace
) -> tuple[bool, str]:
    """Whether the workspace's model beats the one in these files, and why, in words."""
    summaries = (workspace.results / "training.json", training_file)
    photos = fair_photos(
        read_table(workspace.data / "split.jsonl", PlacedPhoto),
        read_table(workspace.data / "photos.jsonl", AuditedPhoto),
        *(json.loads(file.read_bytes())["learned_from"] for file in summaries),
    )
    if not photos:
        return False, f"No validation photo is new to both this model and {holder}."
    labels = Labels.load(workspace.data / "labels.json")
    predictors = Predictor(workspace.results / "model.onnx"), Predictor(model_file)
    answers = [
        list(
            each.predict_many(map(PhotoStore.open(workspace, each.info.photo_size).pixels, photos))
        )
        for each in predictors
    ]
    trials = []
    for task in (task for task in tasks_of(labels) if not task.per_pixel):
        for photo, *both in zip(photos, *answers, strict=True):
            if (target := task.target(photo, labels)) != UNLABELLED:
                name = task.names(labels)[target]
                ours, theirs = (getattr(answer, task.name) == name for answer in both)
                old = name in task.names(predictors[1].info)
                trials.append(Trial((task.name, name), photo.group, ours, theirs, old))
    new_task = bool(set(tasks_of(predictors[0].info)) - set(tasks_of(predictors[1].info)))
    return verdict(trials, holder, new_task)


def fair_photos(
    placed: Sequence[PlacedPhoto],
    audited: Sequence[AuditedPhoto],
    first_learned: Collection[str],
    second_learned: Collection[str],
) -> list[PlacedPhoto]:
    """Validation photos that neither model learned from, given each one's `learned_from`.

    A copy counts as the photo. Another shot of its leaf rules a photo out where only one model
    saw that leaf; where both did, as under `split.by: photo`, it favours neither.
    """
    first, second = (
        list(compress(audited, seen_before(audited, learned)))
        for learned in (first_learned, second_learned)
    )
    copies = {photo.copy_group for photo in (*first, *second)}
    leaves = {photo.group for photo in first} ^ {photo.group for photo in second}
    return [
        photo
        for photo in placed
        if photo.split in ("val", "field_val")
        and photo.copy_group not in copies
        and photo.group not in leaves
    ]


def verdict(trials: Sequence[Trial], holder: str, new_task: bool = False) -> tuple[bool, str]:
    """A clear lead wins. So does knowing more, without falling behind on what both know."""
    whole, leaves = _lead(trials), len({trial.leaf for trial in trials})
    wins = _is_clear(whole) and whole.difference > 0
    reason = (
        f"On {leaves} validation leaves that neither trained on, it is {_words(whole)} {holder}."
    )
    shared = [trial for trial in trials if trial.old]
    if shared and len(shared) < len(trials):
        old = _lead(shared)
        reason += f" On the classes that both know, it is {_words(old)} {holder}."
        wins |= whole.difference > 0 and old.difference >= 0
    elif new_task and whole.difference >= 0:
        wins, reason = True, f"{reason} It also answers what {holder} cannot."
    return wins, reason


def _lead(trials: Sequence[Trial]) -> Difference:
    """Classes weigh alike, but for those with too few leaves to tell."""
    photos = Counter(trial.label for trial in trials)
    leaves = Counter(label for label, _ in {(trial.label, trial.leaf) for trial in trials})
    labels, groups, ours, theirs, _ = zip(*trials, strict=True)
    weights = [min(leaves[label], FULL_VOTE) / photos[label] for label in labels]
    lead = paired(ours, theirs, groups, weights)
    return lead._replace(difference=round(lead.difference, 9))


def _is_clear(lead: Difference) -> bool:
    return lead.p / 2 < LUCK


def _words(lead: Difference) -> str:
    if lead.difference == 0:
        return "level with"
    side = "ahead of" if lead.difference > 0 else "behind"
    size = f"{100 * abs(lead.difference):.1f} points of accuracy"
    return (
        f"clearly, by {size}, {side}" if _is_clear(lead) else f"{size}, which may be luck, {side}"
    )
