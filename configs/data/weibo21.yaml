# fnd fit --config configs/data/weibo21.yaml --model TfidfLinear
# --data.path null downloads the authors' files instead.
data:
  class_path: fnd.data.Weibo21
  init_args:
    path: data/weibo21
