title: SE-MultiResNet50 (Tang et al. 2024)
paper_model: se_multiresnet50
settings: {dataset: coffee, split: {ratio: "7:2:1"}, composite: {backgrounds: 3, leaves: 556}}

# As in the paper, attention and backbones are compared without composites.
rows:
  base:
    options: {attention: none}
    tables: [networks, backgrounds]
    published: {disease: 77.75, severity: 77.22}
    settings: {composite: {backgrounds: 0}}
  se: {published: {disease: 80.89, severity: 81.94}, settings: {composite: {backgrounds: 0}}}
  cbam:
    options: {attention: cbam}
    published: {disease: 77.23, severity: 78.01}
    settings: {composite: {backgrounds: 0}}
  se_multiresnet50: {published: {disease: 91.05, severity: 92.08}}
  alexnet: {model: alexnet, settings: {composite: {backgrounds: 0}}}
  googlenet: {model: googlenet, settings: {composite: {backgrounds: 0}}}
  vgg16: {model: vgg16, settings: {composite: {backgrounds: 0}}}
  mobilenetv2: {model: mobilenetv2, settings: {composite: {backgrounds: 0}}}
  resnet34: {model: resnet34, settings: {composite: {backgrounds: 0}}}
  resnet101:
    model: resnet101
    published: {severity: 78.12}
    settings: {composite: {backgrounds: 0}}
  backgrounds-1:
    options: {attention: none}
    tables: [backgrounds]
    settings: {composite: {backgrounds: 1}}
  backgrounds-2:
    options: {attention: none}
    tables: [backgrounds]
    settings: {composite: {backgrounds: 2}}
  backgrounds-3:
    options: {attention: none}
    tables: [backgrounds]
    published: {disease: 84.12, severity: 83.22}
    settings: {composite: {backgrounds: 3}}
  backgrounds-4:
    options: {attention: none}
    tables: [backgrounds]
    settings: {composite: {backgrounds: 4}}
