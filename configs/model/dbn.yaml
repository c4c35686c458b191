# fnd fit --config configs/data/weibo21.yaml --config configs/model/dbn.yaml
# `fnd fit --model.help DBN` lists every argument.
model:
  class_path: fnd.models.DBN
