# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/hyperband.yaml
# Random search under Optuna's Hyperband pruner. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: Hyperband
        budget: 30
