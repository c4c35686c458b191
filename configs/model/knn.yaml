# fnd fit --config configs/data/weibo21.yaml --config configs/model/knn.yaml
# `fnd fit --model.help KNN` lists every argument.
model:
  class_path: fnd.models.KNN
