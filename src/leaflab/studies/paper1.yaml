title: Improved ShuffleNet v2 (Li et al. 2024)
citation: Li, Zhong, Wang and Yu, Jiangsu Agricultural Sciences 52(3), 2024, 220–228.
notes: >
  The paper splits 1,267 photos 9:1 and tests on about 100 further photos of each class. It does not
  say which photos, so the same numbers are drawn from PlantVillage's tomato photos.
paper_model: sa_shufflenetv2
splits: [photo, leaf]
settings: {dataset: tomato, split: {photos: 2267, ratio: "1140:127:1000"}}

rows:
  base:
    label: ShuffleNet v2
    options: {sa_stage: false, lfn: false, rfb: false, spd_conv: false}
    published: {disease: 92.11}
  sa:
    label: SA
    options: {lfn: false, rfb: false, spd_conv: false}
    published: {disease: 93.34}
    against: [base]
  sa-lfn:
    label: SA + LFN
    options: {rfb: false, spd_conv: false}
    published: {disease: 94.87}
    against: [sa]
  sa-lfn-rfb:
    label: SA + LFN + RFB-s
    options: {spd_conv: false}
    published: {disease: 95.67}
    against: [sa-lfn]
  sa_shufflenetv2:
    label: SA + LFN + RFB-s + SPD
    published: {disease: 96.55}
    against: [sa-lfn-rfb, base]
  one-step:
    label: SPD in one step
    options: {spd_steps: 1}
    against: [sa_shufflenetv2]
  resnet50: {label: ResNet50, model: resnet50, published: {disease: 91.00}}
  mobilenetv3_large: {label: MobileNetV3-Large, model: mobilenetv3_large, published: {disease: 87.30}}
  alexnet: {label: AlexNet, model: alexnet}
  googlenet: {label: GoogLeNet, model: googlenet}
  vit: {label: ViT-B/16, model: vit}
