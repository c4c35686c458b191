# fnd fit --config configs/data/politifact.yaml --model TfidfLinear
# The crawler's folders or the lists of titles. --data.path null downloads the lists.
data:
  class_path: fnd.data.PolitiFact
  init_args:
    path: data/politifact
