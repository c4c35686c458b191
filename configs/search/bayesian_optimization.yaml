# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/bayesian_optimization.yaml
# Optuna's Gaussian-process sampler. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: BayesianOptimization
        budget: 30
