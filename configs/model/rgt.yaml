# fnd fit --config configs/data/weibo21.yaml --config configs/model/rgt.yaml
# `fnd fit --model.help RGT` lists every argument.
# It needs the extra: pip install '.[graph]'
model:
  class_path: fnd.models.RGT
