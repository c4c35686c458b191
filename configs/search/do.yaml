# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/do.yaml
# Dandelion optimiser. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: DO
        budget: 30
