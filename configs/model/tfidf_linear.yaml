# fnd fit --config configs/data/weibo21.yaml --config configs/model/tfidf_linear.yaml
# `fnd fit --model.help TfidfLinear` lists every argument.
model:
  class_path: fnd.models.TfidfLinear
