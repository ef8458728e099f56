title: Pyramid and over-parameterised ResNet50 (Dai et al. 2023)
citation: Dai, Ma, Wu and Ban, Jiangsu Agricultural Sciences 51(5), 2023, 208–215.
notes: >
  The paper's 1,205 photos of five classes are partly private. PlantVillage's four grape classes
  stand in for them.
paper_model: pyconv_do_resnet50
splits: [photo, leaf]
settings: {dataset: grape, split: {photos: 1205, ratio: "8:1:1"}}
recipe_changes: {pretrained: false}

rows:
  base: {label: ResNet50, options: {pyconv: false, do_conv: false}, published: {disease: 95.02}}
  pyconv: {label: PyConv, options: {do_conv: false}, against: [base]}
  do_conv: {label: DO-Conv, options: {pyconv: false}, against: [base]}
  pyconv_do_resnet50: {label: PyConv + DO-Conv, published: {disease: 98.20}, against: [base]}
  no-augmentation:
    label: Both, without augmentation
    recipe:
      copies: 1
      augmentation:
        {flip: false, turn: 0, zoom: [1, 1], stretch: 0, shift: 0, brightness: 0, contrast: 0,
         saturation: 0, tint: 0, blur: 0, noise: 0}
    against: [pyconv_do_resnet50]
  resnet101: {label: ResNet101, model: resnet101}
  vgg16: {label: VGG16, model: vgg16}
  alexnet: {label: AlexNet, model: alexnet}
  mobilenetv2: {label: MobileNetV2, model: mobilenetv2}
