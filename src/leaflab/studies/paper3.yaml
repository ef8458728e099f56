title: SG-ICA-MobileNetV3 (Gu et al. 2025)
paper_model: sg_ica_mobilenetv3
settings: {dataset: tomato, split: {ratio: "8:1:1"}, composite: {backgrounds: 0}}

rows:
  base: {options: {sandglass: false, ica: false, elu: false}, published: {disease: 93.25}}
  sg: {options: {ica: false, elu: false}, published: {disease: 94.36}}
  ica: {options: {sandglass: false, elu: false}, published: {disease: 94.42}}
  elu: {options: {sandglass: false, ica: false}, published: {disease: 94.31}}
  sg-ica: {options: {elu: false}, published: {disease: 96.58}}
  ica-elu: {options: {sandglass: false}, published: {disease: 95.87}}
  sg-elu: {options: {ica: false}, published: {disease: 96.53}}
  sg_ica_mobilenetv3: {published: {disease: 98.36}}
  shufflenetv2_x1: {model: shufflenetv2_x1, published: {disease: 90.17}}
  efficientnet_b2: {model: efficientnet_b2, published: {disease: 91.55}}
  mobilenetv2: {model: mobilenetv2, published: {disease: 92.46}}
  mobilenext: {model: mobilenext, published: {disease: 93.51}}
  mobilevit_s: {model: mobilevit_s, published: {disease: 93.91}}
  convnextv2: {model: convnextv2, published: {disease: 94.29}}
