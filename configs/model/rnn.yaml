# fnd fit --config configs/data/weibo21.yaml --config configs/model/rnn.yaml
# `fnd fit --model.help RNN` lists every argument.
model:
  class_path: fnd.models.RNN
