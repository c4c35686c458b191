# fnd fit --config configs/data/liar.yaml --model TfidfLinear
# --data.path null downloads the authors' files instead.
data:
  class_path: fnd.data.LIAR
  init_args:
    path: data/liar
