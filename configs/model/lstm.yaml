# fnd fit --config configs/data/weibo21.yaml --config configs/model/lstm.yaml
# `fnd fit --model.help LSTM` lists every argument.
model:
  class_path: fnd.models.LSTM
