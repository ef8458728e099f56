title: Learning rates of paper 3's network, on validation photos
paper_model: sg_ica_mobilenetv3
splits: [leaf]
settings:
  dataset: tomato
  recipe: fast
  split: {photos: 2267, ratio: "1:1"}
  composite: {backgrounds: 0}
recipe_changes: {epochs: 10, copies: 4, first_size: 1}

rows:
  low: {label: "0.005", recipe: {learning_rate: 0.005}}
  middle: {label: "0.02", recipe: {learning_rate: 0.02}, against: [low]}
  high: {label: "0.04", recipe: {learning_rate: 0.04}, against: [low]}
