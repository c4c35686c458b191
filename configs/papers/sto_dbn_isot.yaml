# fnd fit --config configs/papers/sto_dbn_isot.yaml
# It downloads the corpus, unless you give --data.path.
# The ISOT experiment of "Natural Language Processing with Optimal Deep Learning Based Fake News
# Classification". The paper starts from GloVe: add --model.vectors glove.6B.50d.txt. It states no split,
# population or budget, so those are ours. For a search of minutes, add
#   --data.max_rows 3000 --trainer.callbacks.budget 30 --trainer.max_epochs 20 --model.patience 4
data:
  class_path: fnd.data.ISOT
  init_args:
    split: random
model:
  class_path: fnd.models.DBN
  init_args:
    embedding_size: 50
    patience: 10
trainer:
  max_epochs: 100
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: STO
        budget: 100
