# fnd fit --config configs/data/buzzfeed.yaml --model TfidfLinear
data:
  class_path: fnd.data.BuzzFeed
  init_args:
    path: data/buzzfeed
