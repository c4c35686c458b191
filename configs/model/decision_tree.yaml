# fnd fit --config configs/data/weibo21.yaml --config configs/model/decision_tree.yaml
# `fnd fit --model.help DecisionTree` lists every argument.
model:
  class_path: fnd.models.DecisionTree
