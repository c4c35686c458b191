# fnd fit --config configs/data/weibo21.yaml --config configs/model/cnn_lstm.yaml
# `fnd fit --model.help CNNLSTM` lists every argument.
model:
  class_path: fnd.models.CNNLSTM
