# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/tpe.yaml
# Optuna's tree-structured Parzen estimator. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: TPE
        budget: 30
