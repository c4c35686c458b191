# fnd fit --config configs/data/weibo21.yaml --config configs/model/autoencoder.yaml
# `fnd fit --model.help Autoencoder` lists every argument.
model:
  class_path: fnd.models.Autoencoder
