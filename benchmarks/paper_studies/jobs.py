"""Which runs there are, and the tables that each needs."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from leaflab.composites.stage import CompositeSettings
from leaflab.core.files import digest_of, write_text
from leaflab.core.records import ListedPhoto, read_table, write_table
from leaflab.core.settings import read_params
from leaflab.core.workspace import Workspace
from leaflab.studies.plan import find_study, plan_runs, read_study

ROOT = Path(__file__).parents[2]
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


BY_PHOTO, BY_LEAF, FOLDS = "split.by=photo", "split.by=leaf", "split.folds=5"
PAPER_4 = "train.epochs=12"
# Name: study, settings and rows, the most important first.
ON_GPU = {
    "paper1-full": ("paper1", BY_PHOTO, "sa_shufflenetv2 base"),
    "ours1": (OWN("ours1"), "", ""),
    "ours3": (OWN("ours3"), "", ""),
    "paper1": short("paper1", 8, 5, BY_PHOTO),
    "paper3": short("paper3", 8, 5, f"{BY_PHOTO} {FEW_TOMATOES}"),
    "paper2": short("paper2", 3, 10, BY_PHOTO),
    "paper5-full": ("paper5", "", ROWS["paper5"]),
    "paper4": ("paper4", f"{BY_PHOTO} {PAPER_4}", ROWS["paper4"]),
    "bracol": (OWN("bracol"), f"seeds=[0,1,2] {AUTHORS_SPLIT}", ""),
    "bracol-folds": (OWN("bracol"), FOLDS, ""),
    "paper4-leaf": ("paper4", f"{BY_LEAF} {PAPER_4}", "base se_multiresnet50"),
    "paper2-folds": short("paper2", 3, 10, FOLDS, "base pyconv_do_resnet50"),
    "rates": (OWN("rates"), "", ""),
    "paper2-full": ("paper2", BY_PHOTO, "pyconv_do_resnet50 base"),
    "paper1-full-leaf": ("paper1", BY_LEAF, "sa_shufflenetv2 base"),
    "paper4-full": ("paper4", BY_PHOTO, "se_multiresnet50 base"),
}
TINY = f"train.image_size=64 {BY_PHOTO}"
ON_CPU = {
    "paper1": short("paper1", 1, 14, TINY),
    "paper3": short("paper3", 1, 14, f"{TINY} {FEW_TOMATOES}"),
    "paper5": short("paper5", 1, 3, TINY),
    "paper2": short("paper2", 1, 4, TINY),
    "paper4": short("paper4", 1, 1, TINY),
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
