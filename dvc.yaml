# A stage's deps are its input files, then all the code that it imports.

stages:
  # Runs every time, to check the settings and notice new photos or a new teacher.
  fetch:
    cmd:
      - python -m pipeline.fetch
      - python -m pipeline.teacher
    always_changed: true
    outs:
      - data/backgrounds.jsonl
      - data/dataset.json
      - data/labels.json
      - data/listing.jsonl
      - data/mask-weights.jsonl
      - data/split-file.digest
      - data/teacher.safetensors
      - data/unlisted.jsonl

  audit:
    cmd: python -m pipeline.audit
    params: [audit]
    deps:
      - data/dataset.json
      - data/labels.json
      - data/listing.jsonl
      - data/unlisted.jsonl
      - pipeline/__init__.py
      - pipeline/audit.py
      - src/leaflab/data/audit
      - src/leaflab/data/digests.py
      - src/leaflab/data/records.py
      - src/leaflab/data/store.py
      - src/leaflab/errors.py
      - src/leaflab/files.py
      - src/leaflab/imaging/decode.py
      - src/leaflab/page.html
      - src/leaflab/pages.py
      - src/leaflab/settings/audit.py
      - src/leaflab/settings/base.py
      - src/leaflab/workspace.py
    outs:
      - data/photos.jsonl
      - results/audit.html

  split:
    cmd: python -m pipeline.split
    params: [split, field]
    deps:
      - data/photos.jsonl
      - data/split-file.digest
      - pipeline/__init__.py
      - pipeline/split.py
      - src/leaflab/data/digests.py
      - src/leaflab/data/records.py
      - src/leaflab/data/sources/photo_finder.py
      - src/leaflab/data/sources/spelling.py
      - src/leaflab/data/sources/table.py
      - src/leaflab/data/sources/workbook.py
      - src/leaflab/data/split
      - src/leaflab/errors.py
      - src/leaflab/files.py
      - src/leaflab/settings/base.py
      - src/leaflab/settings/split.py
      - src/leaflab/spreadsheet.py
      - src/leaflab/workspace.py
    outs:
      - data/split-summary.json
      - data/split.jsonl
      - results/split.csv

  segment:
    cmd: python -m pipeline.segment
    params: [audit.photo_size]
    deps:
      - data/mask-weights.jsonl
      - data/photos.jsonl
      - pipeline/__init__.py
      - pipeline/segment.py
      - src/leaflab/data/digests.py
      - src/leaflab/data/masks
      - src/leaflab/data/records.py
      - src/leaflab/data/store.py
      - src/leaflab/errors.py
      - src/leaflab/files.py
      - src/leaflab/imaging/decode.py
      - src/leaflab/settings/audit.py
      - src/leaflab/settings/base.py
      - src/leaflab/workspace.py
    outs:
      - data/masks.jsonl

  composite:
    cmd: python -m pipeline.composite
    params: [composite, audit.photo_size]
    deps:
      - data/backgrounds.jsonl
      - data/dataset.json
      - data/mask-weights.jsonl
      - data/masks.jsonl
      - data/split.jsonl
      - pipeline/__init__.py
      - pipeline/composite.py
      - src/leaflab/data/composites
      - src/leaflab/data/digests.py
      - src/leaflab/data/masks
      - src/leaflab/data/records.py
      - src/leaflab/data/store.py
      - src/leaflab/errors.py
      - src/leaflab/files.py
      - src/leaflab/imaging/decode.py
      - src/leaflab/settings/audit.py
      - src/leaflab/settings/base.py
      - src/leaflab/settings/composite.py
      - src/leaflab/workspace.py
    outs:
      - data/composite-summary.json
      - data/composites.jsonl
      - results/composites.jpg

  train:
    cmd: ${train.launcher} -m pipeline.train
    params: [model, "models.${model}", recipe, "recipes.${recipe}", train, audit.photo_size]
    deps:
      - data/composites.jsonl
      - data/labels.json
      - data/mask-weights.jsonl
      - data/split.jsonl
      - data/teacher.safetensors
      - pipeline/__init__.py
      - pipeline/train.py
      - src/leaflab/data/augmentation.py
      - src/leaflab/data/composites/plan.py
      - src/leaflab/data/composites/render.py
      - src/leaflab/data/digests.py
      - src/leaflab/data/masks
      - src/leaflab/data/records.py
      - src/leaflab/data/store.py
      - src/leaflab/errors.py
      - src/leaflab/files.py
      - src/leaflab/imaging
      - src/leaflab/models/blocks
      - src/leaflab/models/leafnet.py
      - src/leaflab/models/names.py
      - src/leaflab/models/networks
      - src/leaflab/models/pretrained.py
      - src/leaflab/models/pyconv_seeding.py
      - src/leaflab/models/registry.py
      - src/leaflab/models/timm_backbones.py
      - src/leaflab/models/timm_nets.py
      - src/leaflab/models/timm_pooling.py
      - src/leaflab/models/weights_file.py
      - src/leaflab/settings/audit.py
      - src/leaflab/settings/base.py
      - src/leaflab/settings/train.py
      - src/leaflab/spreadsheet.py
      - src/leaflab/training
      - src/leaflab/workspace.py
    outs:
      - results/plots/curves.csv
      - results/training.json
      - results/weights.safetensors

  export:
    cmd: python -m pipeline.export
    params: [export]
    deps:
      - data/dataset.json
      - data/split.jsonl
      - results/weights.safetensors
      - pipeline/__init__.py
      - pipeline/export.py
      - src/leaflab/data/digests.py
      - src/leaflab/data/records.py
      - src/leaflab/data/store.py
      - src/leaflab/errors.py
      - src/leaflab/export
      - src/leaflab/files.py
      - src/leaflab/imaging
      - src/leaflab/inference/heat_map.py
      - src/leaflab/inference/model_info.py
      - src/leaflab/inference/prediction.py
      - src/leaflab/inference/predictor.py
      - src/leaflab/inference/session.py
      - src/leaflab/inference/threads.py
      - src/leaflab/models
      - src/leaflab/settings/base.py
      - src/leaflab/settings/export.py
      - src/leaflab/training/device.py
      - src/leaflab/workspace.py
    outs:
      - results/export.json
      - results/int8
      - results/model.onnx

  evaluate:
    cmd: python -m pipeline.evaluate
    deps:
      - data/composite-summary.json
      - data/dataset.json
      - data/split-summary.json
      - data/split.jsonl
      - results/export.json
      - results/model.onnx
      - results/training.json
      - pipeline/__init__.py
      - pipeline/evaluate.py
      - src/leaflab/data/composites/summary.py
      - src/leaflab/data/digests.py
      - src/leaflab/data/records.py
      - src/leaflab/data/split/summary.py
      - src/leaflab/data/store.py
      - src/leaflab/errors.py
      - src/leaflab/evaluation/answers.py
      - src/leaflab/evaluation/charts.py
      - src/leaflab/evaluation/intervals.py
      - src/leaflab/evaluation/metrics.py
      - src/leaflab/evaluation/report.py
      - src/leaflab/evaluation/scores.py
      - src/leaflab/evaluation/tables.py
      - src/leaflab/evaluation/templates
      - src/leaflab/export/summary.py
      - src/leaflab/files.py
      - src/leaflab/imaging
      - src/leaflab/inference/heat_map.py
      - src/leaflab/inference/model_info.py
      - src/leaflab/inference/prediction.py
      - src/leaflab/inference/predictor.py
      - src/leaflab/inference/session.py
      - src/leaflab/inference/threads.py
      - src/leaflab/page.html
      - src/leaflab/pages.py
      - src/leaflab/settings/base.py
      - src/leaflab/spreadsheet.py
      - src/leaflab/training/summary.py
      - src/leaflab/workspace.py
    outs:
      - results/charts
      - results/metrics.json
      - results/per-class.csv
      - results/plots/confusion
      - results/predictions.csv
      - results/report.html

  # Runs every time, since DVC's run cache would skip it for a new or wiped MLflow store.
  register:
    cmd: python -m pipeline.register
    always_changed: true
    params: [gates]
    deps:
      - results/metrics.json
      - results/model.onnx
      - results/report.html
      - results/weights.safetensors

metrics:
  - results/metrics.json

plots:
  - loss:
      x: epoch
      y:
        results/plots/curves.csv: [train_loss, val_loss]
  - accuracy:
      x: epoch
      y:
        results/plots/curves.csv: [train_accuracy, val_accuracy]
  - results/plots/confusion:
      template: confusion
      x: answer
      y: label
