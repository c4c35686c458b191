# fnd fit --config configs/papers/hnn_politifact.yaml --data.path data/politifact
# The PolitiFact experiment of "News dissemination false information detection algorithms based on intelligent
# information processing and hybrid networks".
# It needs the crawled articles, and leaves out those with no date. Nearly all of the latest ones are fake, so
# the test part says little about real news; --data.split grouped gives both classes.
# For its ablations, add one or two of: --model.rnn false --model.cnn false --model.attention false
data:
  class_path: fnd.data.PolitiFact
  init_args:
    path: data/politifact
    split: chronological
    ratios: [6, 2, 2]
model:
  class_path: fnd.models.HNN
  init_args:
    patience: 10
trainer:
  max_epochs: 190
