# A DVC project of its own, so that the main one neither parses these stages nor misses their
# outputs in `dvc pull` and `dvc status`. Run one study with
#   dvc --cd pipeline/studies repro study@paper1

vars:
  - python: cd ../.. && python -m pipeline.studies
  - out: ../../studies

stages:
  # Runs every time. Each file under inputs/ changes only when its stage has to run again.
  plan:
    foreach: ${studies}
    do:
      cmd: ${python}.plan ${key}
      always_changed: true
      outs:
        - ${out}/${key}/inputs: {cache: false}
        - ${out}/${key}/plan.json: {cache: false}

  prepare:
    foreach: ${studies}
    do:
      cmd: ${python}.prepare ${key}
      deps:
        - ${out}/${key}/inputs/prepare.json
        - prepare.py
      outs:
        - ${out}/${key}/data/masks.jsonl: {cache: false}
        - ${out}/${key}/data/split-summary.json: {cache: false}
        - ${out}/${key}/data/split.jsonl: {cache: false}

  train:
    foreach: ${rows}
    do:
      cmd: ${python}.train ${item.study} ${key}
      deps:
        - ${out}/${item.study}/data/masks.jsonl
        - ${out}/${item.study}/data/split.jsonl
        - ${out}/${item.study}/inputs/train/${key}.json
        - train.py
      outs:
        - ${out}/${item.study}/trained/${key}: {cache: false}

  score:
    foreach: ${rows}
    do:
      cmd: ${python}.score ${item.study} ${key}
      deps:
        - ${out}/${item.study}/data/split-summary.json
        - ${out}/${item.study}/data/split.jsonl
        - ${out}/${item.study}/inputs/score/${key}.json
        - ${out}/${item.study}/trained/${key}
        - score.py
      outs:
        - ${out}/${item.study}/scored/${key}: {cache: false}

  study:
    foreach: ${studies}
    do:
      cmd: ${python}.summarise ${key}
      always_changed: true
      deps:
        - ${out}/${key}/plan.json
        - ${out}/${key}/scored
      outs:
        - ${out}/${key}/summary: {cache: false}
