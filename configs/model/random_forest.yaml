# fnd fit --config configs/data/weibo21.yaml --config configs/model/random_forest.yaml
# `fnd fit --model.help RandomForest` lists every argument.
model:
  class_path: fnd.models.RandomForest
