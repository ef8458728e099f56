title: LSE-ResNet50 (Feng et al. 2024)
paper_model: lse_resnet50
settings: {dataset: maize, split: {ratio: "8:1:1"}, composite: {backgrounds: 0}}

# The paper gives only differences from its own network.
rows:
  base: {options: {attention: none}, recipe: {label_smoothing: 0}, published: {disease: LSE - 2.3}}
  se: {recipe: {label_smoothing: 0}, published: {disease: LSE - 0.7}}
  smoothing: {options: {attention: none}}
  lse_resnet50: {published: {disease: LSE}}
  vgg16: {model: vgg16, recipe: {label_smoothing: 0}, published: {disease: LSE - 3.2}}
  efficientnet_b0:
    model: efficientnet_b0
    recipe: {label_smoothing: 0}
    published: {disease: LSE - 4.0}
  mobilenetv2: {model: mobilenetv2, recipe: {label_smoothing: 0}, published: {disease: LSE - 33.7}}
