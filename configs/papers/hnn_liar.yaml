# fnd fit --config configs/papers/hnn_liar.yaml
# The LIAR experiment of "News dissemination false information detection algorithms based on intelligent
# information processing and hybrid networks".
# It downloads the corpus, unless you give --data.path. LIAR has no dates, so the split is by groups.
# For its ablations, add one or two of: --model.rnn false --model.cnn false --model.attention false
data:
  class_path: fnd.data.LIAR
  init_args:
    split: grouped
    ratios: [6, 2, 2]
model:
  class_path: fnd.models.HNN
  init_args:
    patience: 10
trainer:
  max_epochs: 190
