# fnd fit --config configs/data/weibo21.yaml --config configs/model/rgcn.yaml
# `fnd fit --model.help RGCN` lists every argument.
# It needs the extra: pip install '.[graph]'
model:
  class_path: fnd.models.RGCN
