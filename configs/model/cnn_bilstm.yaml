# fnd fit --config configs/data/weibo21.yaml --config configs/model/cnn_bilstm.yaml
# `fnd fit --model.help CNNBiLSTM` lists every argument.
model:
  class_path: fnd.models.CNNBiLSTM
