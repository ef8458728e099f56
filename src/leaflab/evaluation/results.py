"""All that an evaluation found, and its files for programs, spreadsheets and `dvc plots`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from leaflab.core.files import write_text
from leaflab.core.lesion_store import LesionStore
from leaflab.core.names import display_names
from leaflab.core.store import PhotoStore
from leaflab.core.tables import write_csv
from leaflab.evaluation.lesions import LesionScores, score_lesions
from leaflab.evaluation.robustness import robustness
from leaflab.evaluation.scores import (
    HELD_OUT_PARTS,
    Answer,
    Figures,
    Scores,
    by_part,
    choices_of,
    label_of,
    score_part,
    site_figures,
)
from leaflab.inference.prediction import DISEASE
from leaflab.inference.predictor import Predictor
from leaflab.tasks.lesions import TASK as LESIONS
from leaflab.tasks.task import UNLABELLED

_SITE_COLUMNS = (
    *("photos", "accuracy", "accuracy_low", "accuracy_high"),
    *("ok_share", "ok_accuracy", "unknown_share"),
)


@dataclass(frozen=True)
class Results:
    predictor: Predictor
    store: PhotoStore
    masks: LesionStore
    answers: Sequence[Answer]
    robustness_photos: int  # of each part that the report leads with; 0 leaves it out

    @cached_property
    def parts(self) -> dict[str, list[Answer]]:
        return by_part(self.answers)

    @cached_property
    def scores(self) -> Scores:
        return {part: score_part(of, self.predictor.info) for part, of in self.parts.items()}

    @cached_property
    def leading(self) -> list[str]:
        """The parts that the report leads with: test photos, or else validation photos."""
        return self.first_of(("test", "val"), ("field", "field_val"))

    def first_of(self, *choices: Sequence[str]) -> list[str]:
        firsts = (next((part for part in parts if part in self.parts), None) for parts in choices)
        return list(filter(None, firsts))

    @cached_property
    def titles(self) -> dict[str, str]:
        titles = dict(HELD_OUT_PARTS)
        for part in ("val", "test") if any(a.photo.field for a in self.answers) else ():
            if len(from_field := {answer.photo.field for answer in self.parts.get(part, ())}) == 1:
                titles[part] += " (field photos)" if from_field.pop() else " (lab)"
        return titles

    def shown(self, name: str) -> str:
        """A class as people would write it."""
        return self._display_names.get(name, name)

    @cached_property
    def _display_names(self) -> dict[str, str]:
        return display_names(self.predictor.info.classes)

    @cached_property
    def sites(self) -> list[tuple[str, str, Figures]]:
        """Part, site and figures."""
        return [
            (part, *site) for part, of in self.parts.items() for site in site_figures(of).items()
        ]

    @cached_property
    def robustness(self) -> dict[str, dict[str, Figures]]:
        size = self.robustness_photos
        parts = self.leading if size else []
        return {p: robustness(self.parts[p], self.predictor, self.store, size) for p in parts}

    @cached_property
    def lesions(self) -> dict[str, LesionScores]:
        parts = self.parts if self.predictor.info.lesions else {}
        found = {
            p: score_lesions(of, self.predictor, self.store, self.masks) for p, of in parts.items()
        }
        return {part: scored for part, scored in found.items() if scored.figures}

    def summary(self, synthetic: bool) -> str:
        line = "accuracy {accuracy:.1%} ({accuracy_low:.1%} to {accuracy_high:.1%}), "
        line += "macro F1 {macro_f1:.1%}, {photos} " + (
            "synthetic leaves" if synthetic else "photos"
        )
        return "\n".join(
            f"{part} {task}: {line.format_map(scored.figures)}"
            + (f", {scored.figures['ok_share']:.0%} of them ok" if task == DISEASE.name else "")
            for part, tasks in self.scores.items()
            for task, scored in tasks.items()
        )

    def write(self, folder: Path, more: Mapping[str, Any], aside: Sequence[Answer] = ()) -> None:
        """`more` goes into metrics.json, and the answers set `aside` only into the predictions."""
        metrics: dict[str, Any] = {
            part: {task: scored.figures for task, scored in tasks.items()}
            for part, tasks in self.scores.items()
        }
        for part, lesions in self.lesions.items():
            metrics[part][LESIONS.name] = lesions.figures
        metrics |= {"robustness": self.robustness} if self.robustness else {}
        write_text(folder / "metrics.json", json.dumps({**metrics, **more}, indent=2) + "\n")
        predictions = list(map(self._row, (*self.answers, *aside)))
        write_csv(
            folder / "predictions.csv",
            list(predictions[0]),
            (list(r.values()) for r in predictions),
        )
        classes = [
            (part, task, *row)
            for part, tasks in self.scores.items()
            for task, scored in tasks.items()
            for row in scored.by_class
        ]
        header = ["part", "task", "class", "photos", "precision", "recall", "f1"]
        write_csv(folder / "per-class.csv", header, classes)
        sites = [(part, site, *map(of.get, _SITE_COLUMNS)) for part, site, of in self.sites]
        write_csv(folder / "per-site.csv", ["part", "site", *_SITE_COLUMNS], sites)

    def _row(self, answer: Answer) -> dict[str, object]:
        photo, said, info = answer.photo, answer.prediction, self.predictor.info
        row: dict[str, object] = {"path": photo.path, "split": photo.split}
        row |= {"disease": photo.disease, "predicted_disease": said.disease}
        row |= {"confidence": round(said.confidence or 0, 4), "status": said.status}
        for task in choices_of(info)[1:]:
            names, label = task.names(info), label_of(answer, task, info)
            row[task.name] = None if label == UNLABELLED else names[label]
            row[f"predicted_{task.name}"] = names[int(said.probabilities[task.name].argmax())]
            row[f"head_{task.name}"] = names[said.head_answers[task.name]]
        row |= {"lesion_share": said.lesion_share} if info.lesions else {}
        row |= {"reason": said.reason, "site": photo.site}
        return row | {"digest": photo.digest, "group": photo.group}

    def write_confusion_plots(self, folder: Path) -> None:
        """A point for each photo, as DVC's confusion template wants."""
        for part, tasks in self.scores.items():
            for task, scored in tasks.items():
                # DVC puts these in a script element as they are, which "</script>" would end.
                names = [self.shown(name).replace("<", "＜") for name in scored.names]
                points = [
                    {"label": names[row], "answer": names[column]}
                    for row, column in zip(*scored.confusion.nonzero(), strict=True)
                    for _ in range(scored.confusion[row, column])
                ]
                write_text(folder / f"{part}-{task}.json", json.dumps(points))
