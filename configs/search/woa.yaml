# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/woa.yaml
# Whale optimisation. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: WOA
        budget: 30
