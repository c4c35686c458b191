# fnd fit --config configs/papers/hnn_buzzfeed.yaml --data.path data/buzzfeed
# The BuzzFeed experiment of "News dissemination false information detection algorithms based on intelligent
# information processing and hybrid networks".
# Articles with no date are left out.
# For its ablations, add one or two of: --model.rnn false --model.cnn false --model.attention false
data:
  class_path: fnd.data.BuzzFeed
  init_args:
    path: data/buzzfeed
    split: chronological
    ratios: [6, 2, 2]
model:
  class_path: fnd.models.HNN
  init_args:
    patience: 10
trainer:
  max_epochs: 190
