# fnd fit --config configs/papers/ihoa_roberta_politifact.yaml --data.path data/politifact
# The RoBERTa baseline on PolitiFact of "An Improved Hippopotamus Optimization Algorithm with Trend-Aware Mechanism
# for Fake Information Detection". The paper gives no settings, so these are the usual ones for full fine-tuning.
# On a CPU, add --model.trained_layers 1.
data:
  class_path: fnd.data.PolitiFact
  init_args:
    path: data/politifact
    split: random
model:
  class_path: fnd.models.RoBERTa
  init_args:
    trained_layers: all
