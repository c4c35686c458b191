# fnd fit --config configs/data/fakeddit.yaml --model TfidfLinear
data:
  class_path: fnd.data.Fakeddit
  init_args:
    path: data/fakeddit
