# Every setting. docs/settings.md explains each one.

model: auto
recipe: fast

dataset: demo
photos: null
name: null
crop: null
other_crops: null
mirror: null

labels:
  file: null
  sheet: null
  healthy: null
  folders: null
  names: null
  max_unmatched: 0.9
  masks: null
  lesions: true
  corrections: corrections.csv
  columns:
    file: null
    disease: null
    severity: null
    group: null
    split: null
    field: null
    site: null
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
  photos: null
  test_sites: null
  folds: null
  fold: 0
  seed: 0
  file: null

field:
  train: true
  held_out_only: false
  val_share: 0.2

segment:
  network: u2netp
  photos: plain

composite:
  backgrounds: 8
  leaves: null
  shared: false
  folder: null
  seed: 0

train:
  seed: 0
  device: auto
  launcher: python
  epochs: null
  image_size: null
  learning_rate: null
  batch_size: null
  teacher: null
  start: null

export:
  int8: true

gates:
  val:
    disease:
      accuracy: 0.3
      macro_f1: 0.25
      kappa: 0.3

recipes:
  fast:
    pretrained: true
    optimizer: adamw
    learning_rate: 0.002
    head_learning_rate: null
    first_rate: 1.0
    weight_decay: 0.05
    schedule: anneal
    batch_size: 32
    epochs: 24
    photo_budget: 300000
    copies: 1
    skip_learned: 0.0
    image_size: 224
    square: false
    first_size: 0.6
    frozen: 0.385
    keep_statistics: false
    drop_path: 0.15
    drop_patches: 0.0
    label_smoothing: 0.1
    forgiveness: 0.0
    mixup: 0.0
    taught: 1.0
    balance: 0.5
    composite: {}
    composite_share: 0.5
    companions: 2
    varied_scenes: true
    composite_light: 2.0
    field_share: 0.3
    augmentation:
      {flip: true, turn: 180, turn_step: 0, zoom: [0.85, 1.4], stretch: 0.2, shift: 0.1, brightness: 0.25,
       contrast: 0.25, saturation: 0.3, tint: 0.08, blur: 0.1, noise: 0.0}
  paper:
    pretrained: false
    optimizer: sgd
    learning_rate: 0.01
    head_learning_rate: null
    first_rate: 1.0
    weight_decay: 0.0
    schedule: constant
    batch_size: 16
    epochs: 50
    photo_budget: null
    copies: 1
    skip_learned: 0.0
    image_size: 224
    square: true
    first_size: 1.0
    frozen: 0.0
    keep_statistics: false
    drop_path: 0.0
    drop_patches: 0.0
    label_smoothing: 0.0
    forgiveness: 0.0
    mixup: 0.0
    taught: 1.0
    balance: 0.0
    composite: {backgrounds: 0}
    composite_share: null
    companions: 0
    varied_scenes: false
    composite_light: 1.0
    field_share: 0.0
    augmentation:
      {flip: true, turn: 180, turn_step: 0, zoom: [0.9, 1.1], stretch: 0.0, shift: 0.1, brightness: 0.2,
       contrast: 0.2, saturation: 0.0, tint: 0.0, blur: 0.0, noise: 0.0}

models:
  # The default: `field` where field photos train beside lab photos, and otherwise `lab`.
  auto: {lab: mobilenetv3_large, field: field_small}

  # For photos from the field.
  field_small:
    network: timm
    options: {name: vit_small_patch14_dinov2.lvd142m}
    recipes:
      fast:
        {learning_rate: 0.00009, head_learning_rate: 0.001, first_rate: 0.2, batch_size: 16, epochs: 15,
         photo_budget: 18000, image_size: 196, first_size: 0.75, frozen: 0.5, drop_path: 0.0,
         drop_patches: 0.35, label_smoothing: 0.05, forgiveness: 0.5, field_share: 0.35,
         composite: {backgrounds: 0},
         augmentation: {zoom: [0.9, 1.8], stretch: 0.3, brightness: 0.35, tint: 0.14, blur: 0.2}}
  field:
    network: timm
    options: {name: vit_base_patch14_reg4_dinov2.lvd142m}
    recipes:
      fast:
        {learning_rate: 0.00007, head_learning_rate: 0.001, first_rate: 0.2, batch_size: 16, epochs: 15,
         photo_budget: 15000, image_size: 196, first_size: 0.75, frozen: 0.6, drop_path: 0.0,
         drop_patches: 0.35, label_smoothing: 0.05, forgiveness: 0.5, field_share: 0.35,
         composite: {backgrounds: 0},
         augmentation: {zoom: [0.9, 1.8], stretch: 0.3, brightness: 0.35, tint: 0.14, blur: 0.2}}
  # A student for either of them, with `train.teacher`.
  field_phone:
    network: timm
    options: {name: mobilenetv3_large_100.ra_in1k}
    recipes:
      fast:
        {learning_rate: 0.001, head_learning_rate: 0.002, keep_statistics: true, photo_budget: 40000,
         image_size: 192, first_size: 0.8, drop_path: 0.05, mixup: 0.6, taught: 0.35, field_share: 0.35,
         composite: {backgrounds: 0},
         augmentation: {zoom: [0.9, 1.8], stretch: 0.3, brightness: 0.35, tint: 0.14, blur: 0.2}}

  # General backbones. Any timm name works.
  mobilenetv3_large:
    network: timm
    options: {name: mobilenetv3_large_100.ra_in1k}
    recipes:
      fast:
        {learning_rate: 0.001, head_learning_rate: 0.002, keep_statistics: true, skip_learned: 0.8,
         photo_budget: 150000}
  dinov2_small:
    network: timm
    options: {name: vit_small_patch14_dinov2.lvd142m}
    recipes: {fast: {learning_rate: 0.0001, epochs: 10, frozen: 0.3}}
  convnext_tiny:
    network: timm
    options: {name: convnext_tiny.fb_in22k}
    recipes: {fast: {learning_rate: 0.0003, epochs: 16, frozen: 0.2}}
  convnext_tiny_field:
    network: timm
    options: {name: convnext_tiny.fb_in22k}
    recipes: {fast: {learning_rate: 0.0003, head_learning_rate: 0.002, epochs: 7, frozen: 0.45}}
  resnet18:
    network: timm
    options: {name: resnet18.a1_in1k}

  # The five papers' networks.
  sa_shufflenetv2:
    network: shufflenetv2
    options: {sa_stage: true, lfn: true, rfb: true, spd_conv: true, spd_steps: 2}
    recipes:
      fast: {optimizer: muon, learning_rate: 0.04, epochs: 40, frozen: 0.0}
      paper: {copies: 7, augmentation: {turn_step: 180, zoom: [1, 1], shift: 0, contrast: 0, blur: 0.15, noise: 0.15}}
  pyconv_do_resnet50:
    network: resnet50
    options: {pyconv: true, do_conv: true}
    recipes:
      fast: {learning_rate: 0.001, epochs: 16, frozen: 0.0}
      paper: {optimizer: adam, learning_rate: 0.001, batch_size: 32, copies: 6, augmentation: {zoom: [0.9, 1.6], saturation: 0.2, noise: 0.15}}
  sg_ica_mobilenetv3:
    network: mobilenetv3_small
    options: {sandglass: true, wide_shortcuts: true, ica: true, elu: true}
    recipes:
      fast: {optimizer: muon, learning_rate: 0.005, epochs: 40, frozen: 0.0}
      paper: {augmentation: {turn_step: 180, zoom: [1, 1], shift: 0, contrast: 0, blur: 0.15, noise: 0.15}}
  se_multiresnet50:
    network: resnet50
    options: {attention: se}
    recipes:
      fast: {learning_rate: 0.001, epochs: 16, frozen: 0.25}
      paper: {pretrained: true, weight_decay: 0.0005, batch_size: 24, epochs: 100, composite: {backgrounds: 3, leaves: 556, shared: true}}
  lse_resnet50:
    network: resnet50
    options: {attention: se}
    recipes:
      fast: {learning_rate: 0.001, epochs: 16, frozen: 0.25}
      paper: {pretrained: true, optimizer: adamw, learning_rate: 0.001, weight_decay: 0.01, batch_size: 24, epochs: 40, label_smoothing: 0.1}

  # Their bases.
  shufflenetv2:
    network: shufflenetv2
    recipes:
      fast: {optimizer: muon, learning_rate: 0.04, epochs: 40, frozen: 0.0}
      paper: {copies: 7, augmentation: {turn_step: 180, zoom: [1, 1], shift: 0, contrast: 0, blur: 0.15, noise: 0.15}}
  resnet50:
    network: resnet50
    recipes: {fast: {learning_rate: 0.001, epochs: 16, frozen: 0.25}}
  mobilenetv3_small:
    network: mobilenetv3_small
    recipes:
      fast: {optimizer: muon, learning_rate: 0.005, epochs: 40, frozen: 0.0}
      paper: {augmentation: {turn_step: 180, zoom: [1, 1], shift: 0, contrast: 0, blur: 0.15, noise: 0.15}}

  # The models that the papers compare with.
  alexnet:
    network: torchvision
    options: {name: alexnet}
    recipes: {fast: {learning_rate: 0.0001}}
  googlenet:
    network: torchvision
    options: {name: googlenet}
  shufflenetv2_x1:
    network: torchvision
    options: {name: shufflenet_v2_x1_0}
  vgg16:
    network: timm
    options: {name: vgg16.tv_in1k}
    recipes: {fast: {learning_rate: 0.0001}}
  resnet34:
    network: timm
    options: {name: resnet34.a1_in1k}
  resnet101:
    network: timm
    options: {name: resnet101.a1h_in1k}
  mobilenetv2:
    network: timm
    options: {name: mobilenetv2_100.ra_in1k}
  mobilenext:
    network: mobilenext
    recipes: {fast: {optimizer: muon, learning_rate: 0.005, epochs: 40, frozen: 0.0}}
  efficientnet_b0:
    network: timm
    options: {name: efficientnet_b0.ra_in1k}
  efficientnet_b2:
    network: timm
    options: {name: efficientnet_b2.ra_in1k}
  mobilevit_s:
    network: timm
    options: {name: mobilevit_s.cvnets_in1k}
  convnextv2:
    network: timm
    options: {name: convnextv2_femto.fcmae_ft_in1k}
    recipes: {fast: {learning_rate: 0.0003, epochs: 16, frozen: 0.2}}
  vit:
    network: timm
    options: {name: vit_base_patch16_224.augreg2_in21k_ft_in1k}
    recipes: {fast: {learning_rate: 0.0001, epochs: 10, frozen: 0.3}}
