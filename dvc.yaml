# A stage depends on its input files, and on a digest of all the code that its script imports.

stages:
  # Runs every time, to check the settings and to notice new photos, code or weights.
  fetch:
    cmd: python -m pipeline.fetch
    always_changed: true
    outs:
      - data/backgrounds.jsonl
      - data/code
      - data/composite-settings.json
      - data/dataset.json
      - data/labels.json
      - data/listing.jsonl
      - data/mask-weights.jsonl
      - data/model.json
      - data/other-crops.jsonl
      - data/pretrained.digest
      - data/split-file.digest
      - data/unlisted.jsonl
      # These stay between runs, since training replaces what they may be copied from.
      - data/earlier-models.json: {persist: true}
      - data/start.safetensors: {persist: true}
      - data/teacher.safetensors: {persist: true}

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
      - data/audit-summary.json
      - data/photos.jsonl
      - results/audit.html

  split:
    cmd: python -m pipeline.split
    params: [split, field, dataset]
    deps:
      - data/photos.jsonl
      - data/split-file.digest
      - data/code/split.digest
    outs:
      - data/parts.json
      - data/split-summary.json
      - data/split.jsonl
      - data/split-table.csv  # copied to results/split.csv, where DVC would destroy an edit

  segment:
    cmd: python -m pipeline.segment
    params: [audit.photo_size, segment.photos]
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
      - data/composite-settings.json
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
    params: [model, recipe, train, audit.photo_size]  # data/model.json has the chosen ones' values
    deps:
      - data/composites.jsonl
      - data/labels.json
      - data/mask-weights.jsonl
      - data/model.json
      - data/pretrained.digest
      - data/split.jsonl
      - data/start.safetensors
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
      - data/other-crops.jsonl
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
      - data/audit-summary.json
      - data/composite-summary.json
      - data/dataset.json
      - data/split-summary.json
      - data/split.jsonl
      - results/export.json
      - results/model.onnx
      - results/training.json
      - data/code/evaluate.digest
    outs:
      - data/report-page.html
      - results/charts
      - results/metrics.json
      - results/per-class.csv
      - results/per-site.csv
      - results/plots/confusion
      - results/predictions.csv

  # Runs every time, since DVC's run cache would skip it for a new or wiped MLflow store.
  register:
    cmd: python -m pipeline.register
    always_changed: true
    params: [gates]
    deps:
      - data/report-page.html
      - data/split-table.csv
      - results/metrics.json
      - results/model.onnx
      - results/weights.safetensors
    outs:
      - results/report.html  # the page, with what the gates and the registry said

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
