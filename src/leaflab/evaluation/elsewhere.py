"""Scoring a model on labelled photos from outside its project."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tqdm import tqdm

from leaflab.core.errors import LeaflabError, unknown_name
from leaflab.core.files import write_text
from leaflab.core.lesion_store import LesionStore
from leaflab.core.likeness import Looks, look_of, seen_before
from leaflab.core.names import class_key, display_names, some
from leaflab.core.pixels import Pixels, UnreadablePhoto, load_photo
from leaflab.core.records import LeftOut, ListedPhoto, PhotoFile, PlacedPhoto
from leaflab.core.settings import Params, merged
from leaflab.core.store import PhotoStore
from leaflab.core.threads import map_in_order
from leaflab.core.workspace import Workspace
from leaflab.evaluation.report import render_report
from leaflab.evaluation.results import Results
from leaflab.evaluation.scores import Answer, answer_figures, answers_by
from leaflab.evaluation.verdict import Step, unfit_parts
from leaflab.inference.model_info import ModelInfo
from leaflab.inference.predictor import Predictor
from leaflab.sources.listing import Listing
from leaflab.sources.own import read_photos
from leaflab.sources.stage import LabelSettings


@dataclass(frozen=True)
class Request:
    model: str  # as typed
    photos: Sequence[Path]
    output: Path
    renamed: Mapping[str, str]  # the photos' class names, with the model's
    robustness_photos: int


class _Uncached(PhotoStore):
    """Nearly every photo is needed once, so keeping its pixels would only cost time and disk."""

    def pixels(self, photo: PhotoFile) -> Pixels:
        return load_photo(self.file(photo), self.photo_size)


def read_for(
    info: ModelInfo, folders: Sequence[Path], changes: Params, scratch: Workspace
) -> Listing:
    """As training reads them, but the model settles what the photos leave open about severity."""

    def read(**severity: object) -> Listing:
        labels = LabelSettings.parse(merged({"severity": severity}, changes), "labels")
        return read_photos(folders, labels, scratch)

    try:
        return read(limits=info.severity_limits) if info.severity_limits else read()
    except LeaflabError:
        if info.grades and info.severity_unit == "grade" and "severity" not in changes:
            with suppress(LeaflabError):  # words, or a few numbers, may be the model's grades
                return read(order=info.grades)
        raise


def evaluate(predictor: Predictor, listing: Listing, request: Request, scratch: Workspace) -> str:
    """Writes the report and tables, and returns a summary for the terminal."""
    info, output = predictor.info, request.output
    folders = {source: str(folder) for source, folder in listing.locations.items()}
    store = _Uncached(scratch.cache, folders, info.photo_size)
    classes = match_classes(listing.labels.classes, info.classes, request.renamed)
    grades, notes = _match_grades(listing, info)
    answers, unreadable = _answer(predictor, store, listing.photos, classes, grades)

    seen = seen_before([answer.photo for answer in answers], info.learned_from)
    learned = [
        Answer(answer.photo.model_copy(update={"split": "train"}), answer.prediction)
        for answer, was_seen in zip(answers, seen, strict=True)
        if was_seen
    ]
    fresh = [answer for answer, was_seen in zip(answers, seen, strict=True) if not was_seen]
    if not fresh:
        cause = "the model learned from all of them" if learned else "none of them can be read"
        raise LeaflabError(f"there are no photos to score: {cause}")
    known = [answer for answer in fresh if answer.photo.disease in info.classes]
    foreign = [answer for answer in fresh if answer.photo.disease not in info.classes]
    results = Results(predictor, store, LesionStore.open(scratch), known, request.robustness_photos)
    left_out = [*unreadable, *listing.left_out]
    notes += _notes(info, learned, foreign, left_out)

    more: dict[str, object] = {"synthetic": info.synthetic, "learned_photos": len(learned)}
    if foreign:
        shares = ("photos", "ok_share", "unsure_share", "unknown_share")
        more["other_classes"] = {name: answer_figures(foreign)[name] for name in shares}
    results.write(output, more, [*foreign, *learned])
    page = render_report(
        "elsewhere.html",
        results,
        output,
        name=some(folder.name for folder in request.photos),
        model=request.model,
        today=date.today().isoformat(),
        failed_gates=predictor.failed_gates,
        warnings=notes,
        step=_next_step(results, bool(foreign), request),
        matches={theirs: ours for theirs, ours in classes.items() if theirs != ours},
        foreign={
            name: (answer_figures(of), Counter(a.prediction.disease for a in of).most_common(1)[0])
            for name, of in answers_by(foreign, lambda answer: answer.photo.disease).items()
        },
        grouped=any(photo.leaf for photo in listing.photos),
        left_out=left_out,
        charts={},  # matplotlib would take as long as scoring several hundred photos
    )
    write_text(output / "report.html", page)
    return "\n".join(filter(None, [results.summary(False), *notes, f"See {output}/report.html"]))


def match_classes(
    theirs: Sequence[str], ours: Sequence[str], renamed: Mapping[str, str]
) -> dict[str, str]:
    """Each of the photos' classes with the model's name for it, or with its own if it has none."""
    by_key = {class_key(shown): name for name, shown in display_names(ours).items()}
    by_key |= {class_key(name): name for name in ours}
    matched = {name: by_key.get(class_key(name), name) for name in theirs}
    spelled = {class_key(name): name for name in theirs}
    for old, new in renamed.items():
        if class_key(old) not in spelled:
            raise unknown_name("class of the photos in --map:", old, theirs)
        if class_key(new) not in by_key:
            raise unknown_name("class of the model in --map:", new, ours)
        matched[spelled[class_key(old)]] = by_key[class_key(new)]
    return matched


def _match_grades(listing: Listing, info: ModelInfo) -> tuple[dict[int, int], list[str]]:
    """By name, and only if all fit: a grade on another scale means something else."""
    theirs, ours = listing.labels.grades, [class_key(grade) for grade in info.grades]
    used = {p.severity for p in listing.photos if p.disease not in listing.labels.healthy}
    needed = {grade: class_key(theirs[grade]) for grade in used if grade is not None}
    if not (ours and needed):
        return {}, []
    if set(needed.values()) <= set(ours):
        binned = listing.labels.severity and listing.labels.severity.limits
        guessed = (
            f"The photos' shares of the leaf were graded at the limits {some(binned or ())}, since "
            "the model's file names none. If its own differ, set -S labels.severity.limits."
        )
        notes = [guessed] if binned and not info.severity_limits else []
        return {grade: ours.index(key) for grade, key in needed.items()}, notes
    return {}, [
        f"Severity is not scored, since the photos' grades ({some(theirs)}) are not the model's "
        f"({some(info.grades)})."
    ]


def _answer(
    predictor: Predictor,
    store: PhotoStore,
    photos: Sequence[ListedPhoto],
    classes: Mapping[str, str],
    grades: Mapping[int, int],
) -> tuple[list[Answer], list[LeftOut]]:
    def answer(photo: ListedPhoto) -> Answer | LeftOut:
        try:
            pixels = store.pixels(photo)
        except UnreadablePhoto as error:
            return LeftOut(path=photo.path, reason=str(error))
        disease = classes[photo.disease]
        grade = None if photo.severity is None else grades.get(photo.severity)
        placed = PlacedPhoto(
            **photo.model_dump(exclude={"disease", "severity"}),
            disease=disease,
            severity=0 if grades and disease in predictor.info.healthy else grade,
            height=pixels.shape[0],
            width=pixels.shape[1],
            look=look_of(pixels),
            group="",
            copy_group="",
            split="test",
        )
        return Answer(placed, predictor.predict(pixels))

    found = map_in_order(answer, photos)
    results = list(tqdm(found, "Scoring", len(photos), leave=False, disable=None, unit="photo"))
    answers = [result for result in results if isinstance(result, Answer)]
    return list(_grouped(answers)), [r for r in results if isinstance(r, LeftOut)]


def _grouped(answers: Sequence[Answer]) -> Iterable[Answer]:
    """By the leaf that the labels name, or else with the copies of the same picture."""
    looks = Looks({answer.photo.look for answer in answers})
    named = {answer.photo.look: answer.photo.digest for answer in reversed(answers)}
    for answer in answers:
        group = answer.photo.leaf or named[min(looks.like(answer.photo.look))]
        yield Answer(answer.photo.model_copy(update={"group": group}), answer.prediction)


def _notes(
    info: ModelInfo,
    learned: Sequence[Answer],
    foreign: Sequence[Answer],
    left_out: Sequence[LeftOut],
) -> Iterable[str]:
    if not info.learned_from:
        yield (
            "This model's file doesn't say which photos it learned from, so none were set apart. "
            "If some of them are here, the figures are too good."
        )
    if learned:
        yield (
            f"Photos that the model learned from, or copies of them, are set apart and count in no "
            f"figure: {len(learned):,}, such as {learned[0].photo.path}."
        )
    if foreign:
        names, figures = sorted({a.photo.disease for a in foreign}), answer_figures(foreign)
        yield (
            f"The model doesn't know {some(names, 3)}. It declines {figures['unknown_share']:.0%} "
            f"of those {len(foreign):,} photos, and gives {figures['ok_share']:.0%} a firm, wrong "
            'answer. If it knows a class by another name, say so with --map "THEIRS=ITS".'
        )
    if left_out:
        first = left_out[0]
        yield f"Files left out: {len(left_out):,}, such as {first.path} ({first.reason})."


def _next_step(results: Results, has_foreign: bool, request: Request) -> Step:
    if has_foreign or unfit_parts(results):
        return (
            "Teach it photos from this place. Label new ones, the most useful first, add their "
            "folder to the project's photos, and keep these for the test.",
            "leaflab review NEW_PHOTOS",
        )
    return "Use it on new photos.", f"leaflab predict {shlex.quote(request.model)} NEW_PHOTOS"
