# fnd fit --config configs/data/weibo21.yaml --config configs/model/svm.yaml
# `fnd fit --model.help SVM` lists every argument.
model:
  class_path: fnd.models.SVM
