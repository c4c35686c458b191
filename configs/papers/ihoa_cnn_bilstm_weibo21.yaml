# fnd fit --config configs/papers/ihoa_cnn_bilstm_weibo21.yaml
# It downloads the corpus, unless you give --data.path.
# The Weibo21 experiment of "An Improved Hippopotamus Optimization Algorithm with Trend-Aware Mechanism for
# Fake Information Detection", at the paper's scale of thousands of trainings. For a short search, add
#   --config configs/search/ihoa.yaml --trainer.max_epochs 10 --model.patience 2
data:
  class_path: fnd.data.Weibo21
  init_args:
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
