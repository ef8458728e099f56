# A stage depends on its input files, and on a digest of all the code that its script imports.

stages:
  # Runs every time, to check the settings and notice new photos, code or a new teacher.
  fetch:
    cmd:
      - python -m pipeline.fetch
      - python -m pipeline.teacher
    always_changed: true
    outs:
      - data/backgrounds.jsonl
      - data/code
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
      - data/code/audit.digest
    outs:
      - data/photos.jsonl
      - results/audit.html

  split:
    cmd: python -m pipeline.split
    params: [split, field]
    deps:
      - data/photos.jsonl
      - data/split-file.digest
      - data/code/split.digest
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
      - data/code/segment.digest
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
      - data/code/composite.digest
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
      - data/code/train.digest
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
      - data/code/export.digest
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
      - data/code/evaluate.digest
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
