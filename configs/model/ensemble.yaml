# fnd fit --config configs/data/weibo21.yaml --config configs/model/ensemble.yaml
# A weighted sum of other detectors. `fnd fit --model.help Ensemble` lists every argument.
model:
  class_path: fnd.models.Ensemble
  init_args:
    members: [TfidfLinear, CNNBiLSTM]
