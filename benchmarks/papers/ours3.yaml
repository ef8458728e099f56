title: All tomato photos with leaflab's recipe
paper_model: sg_ica_mobilenetv3
splits: [photo, leaf]
settings: {dataset: tomato, recipe: fast, split: {ratio: "8:1:1"}, composite: {backgrounds: 0}}

rows:
  default: {label: MobileNetV3-Large, model: mobilenetv3_large}
  sg_ica_mobilenetv3: {recipe: {learning_rate: 0.02, batch_size: 64}, published: {disease: 98.36}}
