"""All that a study writes: its tables, its figures, and an account of what was really run."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leaflab import __version__
from leaflab.core.files import write_text
from leaflab.core.settings import dotted
from leaflab.evaluation.charts import chart_style, save_figure
from leaflab.studies import figures, tables
from leaflab.studies.outcomes import Outcome, Result, gather, steps
from leaflab.studies.plan import MAIN_TABLE, Study
from leaflab.studies.tables import as_text

_STATISTICS = """\
Figures are percentages. Precision, recall and F1 are means over the classes. Where a row ran more
than once, they are given as the mean ± the sample standard deviation over its folds and seeds.
The 95 % interval of an accuracy is Wilson's (1927), over all held-out photos, at the sample size
that the spread between leaves implies. A step compares two rows on the photos that both held out:
its interval is a percentile bootstrap over leaves (Efron 1979), and its two-sided p-value comes
from swapping the two rows' answers leaf by leaf. Both cover the choice of held-out leaves, not the
luck of a training, and p-values are not corrected for the number of steps."""
_SPLITS = {
    "random split": "Photos were split at random, so that one leaf can appear on both sides",
    "by leaf": "Photos known to show one leaf were kept in one part",
    "given split": "The parts were read from a file",
}


@chart_style()
def write_report(
    folder: Path,
    study: Study,
    outcomes: Sequence[Outcome],
    command: str,
    failed: Sequence[str] = (),
) -> str:
    """Returns the tables of accuracy and of steps as Markdown."""
    results, first = gather(study, outcomes), outcomes[0]
    data = first.dataset.name + " (synthetic leaves)" * first.dataset.synthetic
    caption = f"{study.title}: {data}, recipe {first.run.params['recipe']}"
    # An earlier call may have had other rows, whose tables would pass for this one's.
    for stem in {"steps", MAIN_TABLE}.union(*(row.tables for row in study.rows.values())):
        for suffix in ("csv", "md", "tex", "svg", "pdf", "png"):
            (folder / f"{stem}.{suffix}").unlink(missing_ok=True)

    texts = []
    for name in dict.fromkeys(name for result in results for name in result.row.tables):
        lines = tables.accuracy_lines([result for result in results if name in result.row.tables])
        texts.append(tables.write_table(folder / name, f"{caption}. In percent.", lines))
    tables.write_table(folder / "costs", caption, list(tables.cost_lines(results)))
    save_figure(figures.accuracy_against_cost(caption, results), folder / "accuracy-against-cost")
    if found := list(steps(results)):
        lines = [tables.step_line(step) for step in found]
        texts.append(tables.write_table(folder / "steps", "Gains in points of accuracy.", lines))
        save_figure(figures.gains(caption, found), folder / "steps")
    write_text(folder / "methods.md", "\n\n".join(_methods(study, results, command, failed)) + "\n")
    return "\n" + "\n".join(texts)


def _methods(
    study: Study, results: Sequence[Result], command: str, failed: Sequence[str]
) -> Iterator[str]:
    outcomes = [each for result in results for each in result.outcomes]
    yield f"# Methods: {as_text(study.title)}"
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "timm"))
    yield f"Made with leaflab {__version__}, {versions}, by\n\n    {' '.join(command.split())}"
    yield from filter(None, [as_text(study.notes)])
    if failed:
        yield f"These runs did not finish, and no figure includes them: {'; '.join(failed)}."

    yield "## Photos"
    splits = (_split(result, result.outcomes[0]) for result in results)
    yield from dict.fromkeys(splits)

    yield "## Training"
    recipes = {result.name: _recipe(result.outcomes[0]) for result in results}
    first, *rest = recipes.values()
    shared = {
        name: value for name, value in first.items() if all(r.get(name) == value for r in rest)
    }
    yield "Photos were augmented only after the split, and only in training. All rows had:"
    yield "\n".join(f"- {name}: {as_text(str(value))}" for name, value in shared.items())
    own = [
        f"- {as_text(name)}: "
        + as_text(", ".join(f"{key} {value}" for key, value in recipe.items() if key not in shared))
        for name, recipe in recipes.items()
        if recipe != shared
    ]
    yield from ("The rows differed in:", "\n".join(own)) if own else ()

    yield "## Statistics"
    yield _STATISTICS
    if study.independent_heads:
        yield "Severity is its own head's answer, which the disease has not overruled."

    yield "## Runs"
    yield "\n".join(
        f"- {as_text(each.run.row)}, {each.run.variant}: epoch {each.training['kept_epoch']} of "
        f"{len(each.training['history'])} kept, on {each.training['device']} ({each.run_id})"
        for each in outcomes
    )

    yield "## References and data credits"
    credits = dict.fromkeys(credit for each in outcomes for credit in each.dataset.credits)
    sources = [study.citation, *(f"{c.name}: {c.authors}; {c.licence}." for c in credits)]
    sources += [
        "Wilson, Journal of the American Statistical Association 22, 1927, 209–212.",
        "Efron, The Annals of Statistics 7, 1979, 1–26.",
    ]
    yield "\n".join(f"- {as_text(source)}" for source in sources if source)


def _split(result: Result, outcome: Outcome) -> str:
    split, settings = outcome.split, outcome.run.params["split"]
    counts = ", ".join(f"{count} {part}" for part, count in split.photos.items())
    return as_text(
        f"{outcome.dataset.name}{' (synthetic leaves)' * outcome.dataset.synthetic}, "
        f"{len({answer['disease'] for answer in outcome.answers})} classes. "
        f"{_SPLITS[result.split]} ({split.method}, seed {settings['seed']}): {counts} photos. "
        f"Of the {result.part} photos, {split.with_sibling_in_training.get(result.part, 0)} may "
        "show a leaf that training saw."
        + f" Each of the {settings['folds']} folds was tested in turn."
        * bool(settings["folds"])
    )


def _recipe(outcome: Outcome) -> Mapping[str, Any]:
    """What the training recorded, since a recipe can ask for more than a run gets."""
    training, pasted = outcome.training, outcome.composites
    settings = training["settings"]
    recipe = {name: value for name, value in settings["recipe"].items() if name != "composite"}
    return {
        "network": settings["network"],
        **settings["options"],
        **dotted(recipe),
        "epochs": len(training["history"]),
        "pretrained": training["pretrained"],
        "composites": f"{pasted.leaves} leaves on {pasted.backgrounds} backgrounds each"
        if pasted.leaves
        else "none",
        "teacher": outcome.run.teacher or settings["teacher"] or "none",
    }
