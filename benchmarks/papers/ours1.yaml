title: Paper 1's network with leaflab's recipe
paper_model: sa_shufflenetv2
splits: [photo, leaf]
settings:
  dataset: tomato
  recipe: fast
  split: {photos: 2267, ratio: "1140:127:1000"}
  composite: {backgrounds: 0}

rows:
  teacher: {label: MobileNetV3-Large, model: mobilenetv3_large, recipe: {epochs: 20, copies: 2}}
  alone:
    label: sa_shufflenetv2
    recipe: {epochs: 30, copies: 7}
    published: {disease: 96.55}
  taught:
    label: sa_shufflenetv2, taught
    recipe: {epochs: 30, copies: 7}
    teacher: teacher
    published: {disease: 96.55}
    against: [alone]
