# fnd fit --config configs/data/weibo21.yaml --config configs/model/dsc.yaml
# `fnd fit --model.help DSC` lists every argument.
model:
  class_path: fnd.models.DSC
