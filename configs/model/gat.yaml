# fnd fit --config configs/data/weibo21.yaml --config configs/model/gat.yaml
# `fnd fit --model.help GAT` lists every argument.
# It needs the extra: pip install '.[graph]'
model:
  class_path: fnd.models.GAT
