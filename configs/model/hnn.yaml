# fnd fit --config configs/data/weibo21.yaml --config configs/model/hnn.yaml
# `fnd fit --model.help HNN` lists every argument.
model:
  class_path: fnd.models.HNN
