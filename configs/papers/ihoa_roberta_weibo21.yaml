# fnd fit --config configs/papers/ihoa_roberta_weibo21.yaml --data.path data/weibo21
# The RoBERTa baseline on Weibo21 of "An Improved Hippopotamus Optimization Algorithm with Trend-Aware Mechanism
# for Fake Information Detection". The paper gives no settings, so these are the usual ones for full fine-tuning.
# On a CPU, add --model.trained_layers 1.
data:
  class_path: fnd.data.Weibo21
  init_args:
    path: data/weibo21
    split: random
model:
  class_path: fnd.models.RoBERTa
  init_args:
    trained_layers: all
