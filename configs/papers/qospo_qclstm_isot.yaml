# fnd fit --config configs/papers/qospo_qclstm_isot.yaml
# It downloads the corpus, unless you give --data.path.
# The experiment of "Optimal Quad Channel Long Short-Term Memory Based Fake News Classification on English
# Corpus". The paper starts from GloVe: add --model.vectors glove.6B.100d.txt. It states no population, budget
# or epoch cap, so those are ours. For a search of minutes, add
#   --data.max_rows 3000 --trainer.callbacks.budget 17 --trainer.max_epochs 2
data:
  class_path: fnd.data.ISOT
  init_args:
    split: random
    ratios: [63, 7, 30]  # the paper's 70:30, with a tenth of its training part for validation
model:
  class_path: fnd.models.QCLSTM
trainer:
  max_epochs: 10
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: QOSPO
        budget: 100
