# fnd fit --config configs/data/weibo21.yaml --config configs/model/nbsvm.yaml
# A linear SVM on n-grams that naive Bayes weighs. `fnd fit --model.help NBSVM` lists every argument.
model:
  class_path: fnd.models.NBSVM
