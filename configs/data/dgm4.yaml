# fnd fit --config configs/data/dgm4.yaml --model TfidfLinear
data:
  class_path: fnd.data.DGM4
  init_args:
    path: data/dgm4
