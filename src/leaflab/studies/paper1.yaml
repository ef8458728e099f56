title: Improved ShuffleNet v2 (Li et al. 2024)
paper_model: sa_shufflenetv2
settings: {dataset: tomato, split: {ratio: "8:1:1"}, composite: {backgrounds: 0}}

rows:
  base:
    options: {sa_stage: false, lfn: false, rfb: false, spd_conv: false}
    published: {disease: 92.11}
  sa: {options: {lfn: false, rfb: false, spd_conv: false}, published: {disease: 93.34}}
  sa-lfn: {options: {rfb: false, spd_conv: false}, published: {disease: 94.87}}
  sa-lfn-rfb: {options: {spd_conv: false}, published: {disease: 95.67}}
  sa_shufflenetv2: {published: {disease: 96.55}}
  resnet50: {model: resnet50, published: {disease: "91.00"}}
  mobilenetv3_large: {model: mobilenetv3_large, published: {disease: "87.30"}}
  alexnet: {model: alexnet}
  googlenet: {model: googlenet}
  vit: {model: vit}
