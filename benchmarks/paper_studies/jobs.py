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
