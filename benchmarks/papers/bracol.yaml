title: Disease and severity on BRACOL
paper_model: mobilenetv3_large
splits: [leaf]
settings:
  dataset: coffee
  recipe: fast
  labels: {lesions: false}
  composite: {backgrounds: 0}
  train: {image_size: 320}

rows:
  convnext_tiny: {model: convnext_tiny, published: &bracol {disease: 95.24, severity: 86.51}}
  dinov2_small: {model: dinov2_small, recipe: {epochs: 16}, published: *bracol}
  mobilenetv3_large: {published: *bracol}
