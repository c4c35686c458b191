# fnd fit --config configs/data/weibo21.yaml --config configs/model/logistic_regression.yaml
# `fnd fit --model.help LogisticRegression` lists every argument.
model:
  class_path: fnd.models.LogisticRegression
