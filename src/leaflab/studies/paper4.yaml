title: SE-MultiResNet50 (Tang et al. 2024)
citation: >
  Tang, Lu, Li, Tang, Chen and Li, Journal of Chinese Agricultural Mechanization, 2024 (12), 259–267.
notes: >
  The paper's chilli photos are private, and it tests on field photos. BRACOL's coffee leaves, which
  also have a disease and a grade but lie on a plain ground, stand in for them.
paper_model: se_multiresnet50
splits: [photo, leaf]
independent_heads: true
settings: {dataset: coffee, labels: {lesions: false}, split: {ratio: "7:2:1"}}
# As in the paper, attention and backbones are compared without composites.
recipe_changes:
  composite: {backgrounds: 0, leaves: 556, shared: true}
  composite_share: null
  varied_scenes: false

rows:
  base:
    label: ResNet50
    options: {attention: none}
    tables: [networks, backgrounds]
    published: {disease: 77.75, severity: 77.22}
  se: {label: SE, published: {disease: 80.89, severity: 81.94}, against: [base]}
  cbam:
    label: CBAM
    options: {attention: cbam}
    published: {disease: 77.23, severity: 78.01}
    against: [base]
  se_multiresnet50:
    label: SE, 3 backgrounds
    recipe: {composite: {backgrounds: 3}}
    published: {disease: 91.05, severity: 92.08}
    against: [se, base]
  alexnet: {label: AlexNet, model: alexnet}
  googlenet: {label: GoogLeNet, model: googlenet}
  vgg16: {label: VGG16, model: vgg16}
  mobilenetv2: {label: MobileNetV2, model: mobilenetv2}
  resnet34: {label: ResNet34, model: resnet34}
  resnet101: {label: ResNet101, model: resnet101, published: {severity: 78.12}}
  backgrounds-1: &pasted
    label: 1 background
    options: {attention: none}
    recipe: {composite: {backgrounds: 1}}
    tables: [backgrounds]
    against: [base]
  backgrounds-2: {<<: *pasted, label: 2 backgrounds, recipe: {composite: {backgrounds: 2}}}
  backgrounds-3:
    <<: *pasted
    label: 3 backgrounds
    recipe: {composite: {backgrounds: 3}}
    published: {disease: 84.12, severity: 83.22}
  backgrounds-4: {<<: *pasted, label: 4 backgrounds, recipe: {composite: {backgrounds: 4}}}
