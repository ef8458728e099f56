"""One file for each network family; the file's name is the `network` of params.yaml.

Each has `Options`, `weights(options)`, which says where its pretrained weights are, if it has
any, and `build(options, weights_file)`.
"""
