title: The five papers' networks

rows:
  sa_shufflenetv2: {model: sa_shufflenetv2}
  pyconv_do_resnet50: {model: pyconv_do_resnet50}
  sg_ica_mobilenetv3: {model: sg_ica_mobilenetv3}
  se_multiresnet50: {model: se_multiresnet50}
  lse_resnet50: {model: lse_resnet50}
