# fnd fit --config configs/data/weibo21.yaml --config configs/model/bilstm.yaml
# `fnd fit --model.help BiLSTM` lists every argument.
model:
  class_path: fnd.models.BiLSTM
