# fnd fit --config configs/data/gossipcop.yaml --model TfidfLinear
# The crawler's folders or the lists of titles. --data.path null downloads the lists.
data:
  class_path: fnd.data.GossipCop
  init_args:
    path: data/gossipcop
