# fnd fit --config configs/data/weibo21.yaml --config configs/model/cnn.yaml
# `fnd fit --model.help CNN` lists every argument.
model:
  class_path: fnd.models.CNN
