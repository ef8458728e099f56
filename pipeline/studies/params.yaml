# The studies. docs/studies.md explains each setting.

seeds: [0]
recipe_changes:
  pretrained: null

# These override the project's settings of the same names, unless they are null.
recipe: null
dataset: null
mirror: null
train:
  epochs: null
  image_size: null
export:
  int8: false

# A paper's study doesn't follow what earlier runs left in the project's params.yaml.
paper_settings:
  recipe: paper
  photos: null
  name: null
  labels:
    file: null
    sheet: null
    healthy: null
    columns: {file: null, disease: null, severity: null, group: null, split: null, field: null}
    severity: {unit: null, order: null}
  split: {ratio: "8:1:1", by: leaf, seed: 0, file: null}
  field: {train: false, held_out_only: false}
  composite: {backgrounds: 0, leaves: null}
  train: {epochs: null, image_size: null, learning_rate: null, batch_size: null, teacher: null}

studies:
  paper1:
    title: Improved ShuffleNet v2 (Li et al. 2024)
    paper_model: sa_shufflenetv2
    settings: {dataset: tomato}
  paper2:
    title: Pyramid and over-parameterised ResNet50 (Dai et al. 2023)
    paper_model: pyconv_do_resnet50
    settings: {dataset: grape}
  paper3:
    title: SG-ICA-MobileNetV3 (Gu et al. 2025)
    paper_model: sg_ica_mobilenetv3
    settings: {dataset: tomato}
  paper4:
    title: SE-MultiResNet50 (Tang et al. 2024)
    paper_model: se_multiresnet50
    settings:
      dataset: coffee
      split: {ratio: "7:2:1"}
      composite: {backgrounds: 3, leaves: 556}
  paper5:
    title: LSE-ResNet50 (Feng et al. 2024)
    paper_model: lse_resnet50
    settings: {dataset: maize}
  five:
    title: The five papers' networks

rows:
  paper1-base:
    study: paper1
    model: sa_shufflenetv2
    options: {sa_stage: false, lfn: false, rfb: false, spd_conv: false}
    published: {disease: 92.11}
  paper1-sa:
    study: paper1
    model: sa_shufflenetv2
    options: {lfn: false, rfb: false, spd_conv: false}
    published: {disease: 93.34}
  paper1-sa-lfn:
    study: paper1
    model: sa_shufflenetv2
    options: {rfb: false, spd_conv: false}
    published: {disease: 94.87}
  paper1-sa-lfn-rfb:
    study: paper1
    model: sa_shufflenetv2
    options: {spd_conv: false}
    published: {disease: 95.67}
  paper1-sa_shufflenetv2: {study: paper1, model: sa_shufflenetv2, published: {disease: 96.55}}
  paper1-resnet50: {study: paper1, model: resnet50, published: {disease: "91.00"}}
  paper1-mobilenetv3_large: {study: paper1, model: mobilenetv3_large, published: {disease: "87.30"}}
  paper1-alexnet: {study: paper1, model: alexnet}
  paper1-googlenet: {study: paper1, model: googlenet}
  paper1-vit: {study: paper1, model: vit}

  paper2-base:
    study: paper2
    model: pyconv_do_resnet50
    options: {pyconv: false, do_conv: false}
    published: {disease: 95.02}
  paper2-pyconv: {study: paper2, model: pyconv_do_resnet50, options: {do_conv: false}}
  paper2-do_conv: {study: paper2, model: pyconv_do_resnet50, options: {pyconv: false}}
  paper2-pyconv_do_resnet50:
    study: paper2
    model: pyconv_do_resnet50
    published: {disease: "98.20"}
  paper2-no-augmentation:
    study: paper2
    model: pyconv_do_resnet50
    recipe:
      copies: 1
      augmentation:
        {flip: false, turn: 0, zoom: [1, 1], stretch: 0, shift: 0, brightness: 0, contrast: 0,
         saturation: 0, tint: 0, blur: 0, noise: 0}
  paper2-resnet101: {study: paper2, model: resnet101}
  paper2-vgg16: {study: paper2, model: vgg16}
  paper2-alexnet: {study: paper2, model: alexnet}
  paper2-mobilenetv2: {study: paper2, model: mobilenetv2}

  paper3-base:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {sandglass: false, ica: false, elu: false}
    published: {disease: 93.25}
  paper3-sg:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {ica: false, elu: false}
    published: {disease: 94.36}
  paper3-ica:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {sandglass: false, elu: false}
    published: {disease: 94.42}
  paper3-elu:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {sandglass: false, ica: false}
    published: {disease: 94.31}
  paper3-sg-ica:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {elu: false}
    published: {disease: 96.58}
  paper3-ica-elu:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {sandglass: false}
    published: {disease: 95.87}
  paper3-sg-elu:
    study: paper3
    model: sg_ica_mobilenetv3
    options: {ica: false}
    published: {disease: 96.53}
  paper3-sg_ica_mobilenetv3: {study: paper3, model: sg_ica_mobilenetv3, published: {disease: 98.36}}
  paper3-shufflenetv2_x1: {study: paper3, model: shufflenetv2_x1, published: {disease: 90.17}}
  paper3-efficientnet_b2: {study: paper3, model: efficientnet_b2, published: {disease: 91.55}}
  paper3-mobilenetv2: {study: paper3, model: mobilenetv2, published: {disease: 92.46}}
  paper3-mobilenext: {study: paper3, model: mobilenext, published: {disease: 93.51}}
  paper3-mobilevit_s: {study: paper3, model: mobilevit_s, published: {disease: 93.91}}
  paper3-convnextv2: {study: paper3, model: convnextv2, published: {disease: 94.29}}

  # As in the paper, attention and backbones are compared without composites.
  paper4-base:
    study: paper4
    model: se_multiresnet50
    options: {attention: none}
    backgrounds: 0
    tables: [networks, backgrounds]
    published: {disease: 77.75, severity: 77.22}
  paper4-se:
    study: paper4
    model: se_multiresnet50
    backgrounds: 0
    published: {disease: 80.89, severity: 81.94}
  paper4-cbam:
    study: paper4
    model: se_multiresnet50
    options: {attention: cbam}
    backgrounds: 0
    published: {disease: 77.23, severity: 78.01}
  paper4-se_multiresnet50:
    study: paper4
    model: se_multiresnet50
    published: {disease: 91.05, severity: 92.08}
  paper4-alexnet: {study: paper4, model: alexnet, backgrounds: 0}
  paper4-googlenet: {study: paper4, model: googlenet, backgrounds: 0}
  paper4-vgg16: {study: paper4, model: vgg16, backgrounds: 0}
  paper4-mobilenetv2: {study: paper4, model: mobilenetv2, backgrounds: 0}
  paper4-resnet34: {study: paper4, model: resnet34, backgrounds: 0}
  paper4-resnet101: {study: paper4, model: resnet101, backgrounds: 0, published: {severity: 78.12}}
  paper4-backgrounds-1:
    study: paper4
    model: se_multiresnet50
    options: {attention: none}
    backgrounds: 1
    tables: [backgrounds]
  paper4-backgrounds-2:
    study: paper4
    model: se_multiresnet50
    options: {attention: none}
    backgrounds: 2
    tables: [backgrounds]
  paper4-backgrounds-3:
    study: paper4
    model: se_multiresnet50
    options: {attention: none}
    backgrounds: 3
    tables: [backgrounds]
    published: {disease: 84.12, severity: 83.22}
  paper4-backgrounds-4:
    study: paper4
    model: se_multiresnet50
    options: {attention: none}
    backgrounds: 4
    tables: [backgrounds]

  # The paper gives only differences from its own network.
  paper5-base:
    study: paper5
    model: lse_resnet50
    options: {attention: none}
    recipe: {label_smoothing: 0}
    published: {disease: LSE - 2.3}
  paper5-se:
    study: paper5
    model: lse_resnet50
    recipe: {label_smoothing: 0}
    published: {disease: LSE - 0.7}
  paper5-smoothing: {study: paper5, model: lse_resnet50, options: {attention: none}}
  paper5-lse_resnet50: {study: paper5, model: lse_resnet50, published: {disease: LSE}}
  paper5-vgg16:
    study: paper5
    model: vgg16
    recipe: {label_smoothing: 0}
    published: {disease: LSE - 3.2}
  paper5-efficientnet_b0:
    study: paper5
    model: efficientnet_b0
    recipe: {label_smoothing: 0}
    published: {disease: LSE - 4.0}
  paper5-mobilenetv2:
    study: paper5
    model: mobilenetv2
    recipe: {label_smoothing: 0}
    published: {disease: LSE - 33.7}

  five-sa_shufflenetv2: {study: five, model: sa_shufflenetv2}
  five-pyconv_do_resnet50: {study: five, model: pyconv_do_resnet50}
  five-sg_ica_mobilenetv3: {study: five, model: sg_ica_mobilenetv3}
  five-se_multiresnet50: {study: five, model: se_multiresnet50}
  five-lse_resnet50: {study: five, model: lse_resnet50}
