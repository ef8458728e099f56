title: SG-ICA-MobileNetV3 (Gu et al. 2025)
citation: Gu, Song and Qian, Acta Agriculturae Zhejiangensis 37(1), 2025, 217–230.
notes: >
  Only the paper's abstract and tables were at hand, which give no recipe and no split. All of
  PlantVillage's tomato photos are split 8:1:1.
paper_model: sg_ica_mobilenetv3
splits: [photo, leaf]
settings: {dataset: tomato, split: {ratio: "8:1:1"}}
recipe_changes: {pretrained: false}  # the sandglass has no ImageNet weights, so no row gets any

rows:
  base:
    label: MobileNetV3-Small
    options: {sandglass: false, ica: false, elu: false}
    published: {disease: 93.25}
  sg: {label: SG, options: {ica: false, elu: false}, published: {disease: 94.36}, against: [base]}
  ica: {label: ICA, options: {sandglass: false, elu: false}, published: {disease: 94.42}, against: [base]}
  elu: {label: ELU, options: {sandglass: false, ica: false}, published: {disease: 94.31}, against: [base]}
  sg-ica: {label: SG + ICA, options: {elu: false}, published: {disease: 96.58}, against: [base]}
  ica-elu: {label: ICA + ELU, options: {sandglass: false}, published: {disease: 95.87}, against: [base]}
  sg-elu: {label: SG + ELU, options: {ica: false}, published: {disease: 96.53}, against: [base]}
  sg_ica_mobilenetv3: {label: SG + ICA + ELU, published: {disease: 98.36}, against: [base]}
  two-shortcuts:
    label: All, with two shortcuts
    options: {wide_shortcuts: false}
    against: [sg_ica_mobilenetv3]
  shufflenetv2_x1: {label: ShuffleNet v2, model: shufflenetv2_x1, published: {disease: 90.17}}
  efficientnet_b2: {label: EfficientNet-B2, model: efficientnet_b2, published: {disease: 91.55}}
  mobilenetv2: {label: MobileNetV2, model: mobilenetv2, published: {disease: 92.46}}
  mobilenext: {label: MobileNeXt, model: mobilenext, published: {disease: 93.51}}
  mobilevit_s: {label: MobileViT-S, model: mobilevit_s, published: {disease: 93.91}}
  convnextv2: {label: ConvNeXt-V2, model: convnextv2, published: {disease: 94.29}}
