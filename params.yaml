# Every setting. docs/settings.md explains each one.

model: mobilenetv3_large
recipe: fast

dataset: demo
photos: null
name: null
mirror: null

labels:
  file: null
  sheet: null
  healthy: null
  columns:
    file: null
    disease: null
    severity: null
    group: null
    split: null
    field: null
  severity:
    unit: null
    order: null
    limits: [0, 0.2, 0.5]

audit:
  photo_size: 288
  max_unreadable: 0.05
  min_side: 32
  min_photos_per_class: 5
  max_imbalance: 100

split:
  ratio: "7:2:1"
  by: leaf
  seed: 0
  file: null

field:
  train: false
  held_out_only: false
  val_share: 0.2

segment:
  network: u2netp

composite:
  backgrounds: 8
  leaves: null
  folder: null
  seed: 0

train:
  seed: 0
  device: auto
  epochs: null
  image_size: null
  learning_rate: null
  batch_size: null
  teacher: null

export:
  int8: true

gates:
  val:
    disease:
      accuracy: 0.6
      macro_f1: 0.55

models:
  mobilenetv3_large:
    network: timm
    options: {name: mobilenetv3_large_100.ra_in1k}
