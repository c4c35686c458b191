# fnd fit --config configs/data/weibo21.yaml --config configs/model/elm.yaml
# `fnd fit --model.help ELM` lists every argument.
model:
  class_path: fnd.models.ELM
