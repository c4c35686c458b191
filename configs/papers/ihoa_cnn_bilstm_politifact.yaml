# fnd fit --config configs/papers/ihoa_cnn_bilstm_politifact.yaml --data.path data/politifact
# The PolitiFact experiment of "An Improved Hippopotamus Optimization Algorithm with Trend-Aware Mechanism for
# Fake Information Detection", at the paper's scale of thousands of trainings. For a short search, add
#   --config configs/search/ihoa.yaml --trainer.max_epochs 10 --model.patience 2
# The paper starts from GloVe: add --model.vectors glove.6B.300d.txt. Without it, Word2Vec is trained.
data:
  class_path: fnd.data.PolitiFact
  init_args:
    path: data/politifact
    split: random
model:
  class_path: fnd.models.CNNBiLSTM
  init_args:
    patience: 10
trainer:
  max_epochs: 100
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm:
          class_path: fnd.optim.IHOA
          init_args:
            population: 50
            memory: 5
        budget: 5000  # 50 individuals for 100 generations need at least this many
