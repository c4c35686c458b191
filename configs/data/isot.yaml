# fnd fit --config configs/data/isot.yaml --model TfidfLinear
# --data.path null downloads the authors' files instead.
data:
  class_path: fnd.data.ISOT
  init_args:
    path: data/isot
