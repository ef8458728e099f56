"""Write a study's tables and its plot."""

from collections import defaultdict

from leaflab.core.records import Dataset
from leaflab.studies.plan import MAIN_TABLE, Plan
from leaflab.studies.plot import write_plot
from leaflab.studies.table import Result, write_table
from pipeline.studies import StudyFolder, main


def run(study: StudyFolder) -> None:
    plan, summary = study.plan(), study.path / "summary"
    caption = _caption(plan, Dataset.load(study.shared.data / "dataset.json"))
    tables = defaultdict(list)
    for name, row in plan.rows.items():
        folders = [study.results("scored", name, seed) for seed in plan.seeds]
        label = name.removeprefix(f"{study.name}-")
        for table in row.tables:
            tables[table].append(Result.load(label, row.published, folders))
    for table, results in tables.items():
        print(write_table(summary / table, caption, results))
    if MAIN_TABLE in tables:
        write_plot(summary / "accuracy-against-cost.svg", caption, tables[MAIN_TABLE])


def _caption(plan: Plan, dataset: Dataset) -> str:
    train = plan.params["train"]
    facts = [
        f"{dataset.name}{' (synthetic)' * dataset.synthetic}",
        f"recipe {plan.params['recipe']}",
        *(f"{key} {train[key]}" for key in ("epochs", "image_size") if train[key]),
        f"seeds {' '.join(map(str, plan.seeds))}",
    ]
    return f"{plan.title}: {', '.join(facts)}"


if __name__ == "__main__":
    main(run)
