"""The plain sentences that open the report: what the model is fit for, and what to do next."""

from collections.abc import Iterator, Sequence
from typing import Literal

from leaflab.core.records import PlacedPhoto
from leaflab.evaluation.results import Results
from leaflab.evaluation.scores import Figures
from leaflab.inference.prediction import DISEASE
from leaflab.split.stage import SplitSummary

Fitness = Literal["fit", "of some help", "not fit"]
Step = tuple[str, str]  # in words, and as a command

# The least share of photos that get an `ok`, and the least share of those that are right.
BARS: dict[Fitness, tuple[float, float]] = {"fit": (0.5, 0.9), "of some help": (0.2, 0.75)}
FEW_LEAVES = 30
MOSTLY = 0.8


def fitness(figures: Figures) -> Fitness:
    for word, (answered, right) in BARS.items():
        if figures["ok_share"] >= answered and figures["ok_accuracy"] >= right:
            return word
    return "not fit"


def fitness_sentences(results: Results) -> Iterator[tuple[Fitness, str, str]]:
    """For each leading part, its fitness, that as a sentence, and the evidence."""
    for part in results.leading:
        figures = results.scores[part][DISEASE.name].figures
        word, photos = fitness(figures), f"{figures['photos']:,}"
        if figures["ok_share"]:
            evidence = (
                f"It gives a firm answer for {_about(figures['ok_share'])} of those {photos}, and "
                f"{_about(figures['ok_accuracy'])} of those answers are right."
            )
        elif figures["unknown_share"] == 1:
            evidence = f"It declines every one of those {photos}."
        else:
            evidence = f"It gives a firm answer for none of those {photos}."
        if figures["groups"] < FEW_LEAVES:
            evidence += f" With fewer than {FEW_LEAVES} leaves, this verdict is rough."
        yield word, f"It is {word} for photos like its {_photos(results, part)}.", evidence


def confusion_sentences(results: Results) -> Iterator[str]:
    for part in results.leading:
        scored = results.scores[part][DISEASE.name]
        photos = {name: count for name, count, *_ in scored.by_class}
        for label, answer, count in scored.mistakes()[:1]:
            yield (
                f"On {_photos(results, part)}, its commonest mistake is to take "
                f"“{results.shown(label)}” for “{results.shown(answer)}” "
                f"({count} of {photos[label]})."
            )


def doubts(results: Results, split: SplitSummary) -> Iterator[str]:
    """What the held-out photos of a run can't show."""
    for part, count in split.with_sibling_in_training.items():
        if count:
            yield (
                f"{count} of the {split.photos[part]} {_photos(results, part)} may show a leaf "
                "that also trained, which flatters their figures."
            )
    yield from split.warnings
    plain = sum(answer.photo.plain for answer in results.answers) / len(results.answers)
    if plain > MOSTLY and not any(answer.photo.field for answer in results.answers):
        yield "The photos show leaves on a plain ground, so they don't say how it does in a field."


def unfit_parts(results: Results) -> list[str]:
    scores = results.scores
    return [p for p in results.leading if fitness(scores[p][DISEASE.name].figures) != "fit"]


def next_step(results: Results, photos: Sequence[PlacedPhoto]) -> Step:
    """After a run on `photos`."""
    unfit, info = unfit_parts(results), results.predictor.info
    if info.synthetic:
        return "Train on photos of your own.", "leaflab init my-project --photos MY_PHOTOS"
    if any(not part.startswith("field") for part in unfit):
        return "Check the labels that are likeliest to be wrong, and run again.", "leaflab review"
    if unfit and not any(photo.field and photo.split == "train" for photo in photos):
        return "Let field photos train too.", "dvc exp run -S field.train=true"
    if unfit and info.model != "field":
        return "Train the stronger model for field photos.", "dvc exp run -S model=field"
    if unfit:
        return "Label more field photos, the most useful first.", "leaflab review NEW_PHOTOS"
    return (
        "Test it on photos from another place or season.",
        "leaflab evaluate results/model.onnx OTHER_PHOTOS --output scored",
    )


def _photos(results: Results, part: str) -> str:
    """ "Test (lab)" as "lab test photos"."""
    name, _, kind = results.titles[part].lower().partition(" (")
    return " ".join([*kind.rstrip(")").split()[:1], name, "photos"])


def _about(share: float) -> str:
    """Rounding must not turn a few into none, nor most into all."""
    whole = round(100 * share)
    return f"{100 * share:.{1 if whole in (0, 100) and share % 1 else 0}f} %"
