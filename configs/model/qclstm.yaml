# fnd fit --config configs/data/weibo21.yaml --config configs/model/qclstm.yaml
# `fnd fit --model.help QCLSTM` lists every argument.
model:
  class_path: fnd.models.QCLSTM
