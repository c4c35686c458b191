# fnd fit --config configs/data/weibo21.yaml --config configs/model/adaboost.yaml
# `fnd fit --model.help AdaBoost` lists every argument.
model:
  class_path: fnd.models.AdaBoost
