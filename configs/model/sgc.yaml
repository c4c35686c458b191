# fnd fit --config configs/data/weibo21.yaml --config configs/model/sgc.yaml
# `fnd fit --model.help SGC` lists every argument.
# It needs the extra: pip install '.[graph]'
model:
  class_path: fnd.models.SGC
