title: Pyramid and over-parameterised ResNet50 (Dai et al. 2023)
paper_model: pyconv_do_resnet50
settings: {dataset: grape, split: {ratio: "8:1:1"}, composite: {backgrounds: 0}}

rows:
  base: {options: {pyconv: false, do_conv: false}, published: {disease: 95.02}}
  pyconv: {options: {do_conv: false}}
  do_conv: {options: {pyconv: false}}
  pyconv_do_resnet50: {published: {disease: "98.20"}}
  no-augmentation:
    recipe: {copies: 1, augmentation: {flip: false, turn: 0, zoom: [1, 1], stretch: 0, shift: 0, brightness: 0, contrast: 0, saturation: 0, tint: 0, blur: 0, noise: 0}}
  resnet101: {model: resnet101}
  vgg16: {model: vgg16}
  alexnet: {model: alexnet}
  mobilenetv2: {model: mobilenetv2}
