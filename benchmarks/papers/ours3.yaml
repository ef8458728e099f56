title: All tomato photos with leaflab's recipe
paper_model: sg_ica_mobilenetv3
splits: [photo, leaf]
settings: {dataset: tomato, recipe: fast, split: {ratio: "8:1:1"}, composite: {backgrounds: 0}}
recipe_changes: {batch_size: 64}

rows:
  default: {label: MobileNetV3-Large, model: mobilenetv3_large, recipe: {epochs: 16}}
  sg_ica_mobilenetv3: {recipe: {learning_rate: 0.02}, published: {disease: 98.36}}
