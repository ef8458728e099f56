title: LSE-ResNet50 (Feng et al. 2024)
citation: Feng et al., Jiangsu Agricultural Sciences 52(16), 2024, 239–244.
notes: >
  The paper has 6,571 photos of 14 classes. PlantVillage's four maize classes stand in for them. It
  gives its results only as differences from its own network, LSE.
paper_model: lse_resnet50
splits: [photo, leaf]
settings: {dataset: maize, split: {photos: 6571, ratio: "8:1:1"}}

rows:
  base:
    label: ResNet50
    options: {attention: none}
    recipe: &unsmoothed {label_smoothing: 0}
    published: {disease: LSE - 2.3}
  se: {label: SE, recipe: *unsmoothed, published: {disease: LSE - 0.7}, against: [base]}
  smoothing: {label: Label smoothing, options: {attention: none}, against: [base]}
  lse_resnet50: {label: SE + label smoothing, published: {disease: LSE}, against: [se, base]}
  vgg16: {label: VGG16, model: vgg16, recipe: *unsmoothed, published: {disease: LSE - 3.2}}
  efficientnet_b0:
    label: EfficientNet-B0
    model: efficientnet_b0
    recipe: *unsmoothed
    published: {disease: LSE - 4.0}
  mobilenetv2:
    label: MobileNetV2
    model: mobilenetv2
    recipe: *unsmoothed
    published: {disease: LSE - 33.7}
